"""Markup is left out and words are not, whether text comes whole, in fragments or as a book."""

import random
import re
import textwrap

import pytest
from fuzz import arbitrary

from affetto_client import InvalidArgumentError
from affetto_client.incremental import Messages, Signal
from affetto_client.text.splitter import Splitter
from affetto_frontend.text.reader import Script
from affetto_spec.limits import MAX_TEXT_CHARACTERS

# A bar stands between sentences, and a number in brackets is a pause in seconds.
MARKUP = {
    "Shut.\n\n~~~\n\nMorning came.\n\nIt was cold.": "Shut. (1.5) Morning came. (0.5) It was cold.",
    "Shut.\n\n■ ◆ ■\n\nMorning.\n* * *\nNoon.": "Shut. (1.5) Morning. (1.5) Noon.",
    "---\n# One\nTwo\n===\nThree\n\n---": "One. (0.5) Two. (0.5) Three.",
    "Title\n~~~~~\nIt began.": "Title. (1.5) It began.",
    "Use the <pre> tag. Then stop.": "Use the pre tag. | Then stop.",
    "Press <Enter> for a List<String> now.": "Press Enter for a List String now.",
    "Go <!-- on. And stop.": "Go on. | And stop.",
    "Go <!-- on.\n\nStop --> here.": "Go on. (0.5) Stop to here.",
    "Put <think> and </think> round it.": "Put think and think round it.",
    "Go <!-- not this --> on.": "Go on.",
    "<think>I never close. So say this.": "I never close. | So say this.",
    "<think>Plan. Act.</think>\n<p>Tea &amp; <b>cake</b> [3].</p>": "Tea and cake.",
    "<narration>She did not move.</narration>": "She did not move.",
    "<ul><li>Tea</li><li>Cake<br>Jam</li></ul>": "Tea. | Cake. | Jam.",
    "Try:\n```sh\nls -l\n```\nDone.": "Try: (0.5) Code block. (0.5) Done.",
    "```\nx = f(1)\n```": "Code block.",
    "```\nDear Ann, come home.\n```\nBye": "Dear Ann, come home. (0.5) Bye.",
    "```\nroses red\nViolets blue\n```": "roses red. | Violets blue.",
    "```python\nprint it\n\nAll of this.": "print it. (0.5) All of this.",
    "    It was _very_ dark.\n\n    We left.": "It was very dark. (0.5) We left.",
    "[Alice]: Hello\n[Bob]: Goodbye": "Alice: Hello. | Bob: Goodbye.",
    "See [this](https://a.b/c_d) or [that](maybe).": "See this or, that, maybe.",
    "Press [1] now.[2]": "Press, one, now.",
    "\ufeff## Plan 🎉\r\n\r\n- **Buy** `milk`\r\n- [x] Go": "Plan. (0.5) Buy milk. | Go.",
    "Steps:\n1. Cut it.\n2. Fry it.": "Steps: | one, Cut it. | two, Fry it.",
    "| c | d |\n|---|:-:|\n| e | f | more |": "c, d. | e, f more.",
    "> Be **bold\n> and go.": "Be bold, and go.",
    "So 2*3*4 it is.": "So two times three times four it is.",
    "Menu\nSoup\nFish": "Menu. | Soup. | Fish.",
    "a line of prose that was only\nwrapped here": "a line of prose that was only wrapped here.",
    "The whole pro-\ncedure is well-\nknown.": "The whole procedure is well-known.",
    r"So $\frac{1}{2} x^2$ is $5 or $6.": (
        "So one over two X squared is five dollars or six dollars."
    ),
    "[sighs] Fine. [pause:1.5s] *rolls her eyes* Happy now?": "(0.3) Fine. (1.8) Happy now?",
    "Ha. *laughs* Go. (pause) On <laugh> now.": "Ha. (0.3) Go. (0.6) On (0.3) now.",
    "He *laughs* a lot. *Waves* hit us.": "He laughs a lot. | Waves hit us.",
    'Finch & Fable. <break time="2s"/> See you.': "Finch and Fable. (2) See you.",
    'Go <sub alias="x"> on and on.': "Go on and on.",
    "<speak><p>One</p><p><s>Two</s><s>Three</s></p></speak>": "One. (0.5) Two. | Three.",
    "\x1b[32mGreen\x1b[0m tea": "Green tea.",
    "😀": "😀.",
}
# fmt: off
STRAYS = [
    "~~~", "\n~~~\n", "\n\n~~~~~\n\n", "```", "\n```\n", "\n```python\nSo, ", "`", "``", "<pre>",
    "\n<pre>\n", "<!--", "\n<!-- ", "<think>", "\n<think>", "\n<script>\n", "<style>", "$$", "$",
    "\n$$\n", "\\[", "\\(", "*", "**", "***", "_", "__", "~~", "[", "]", "](", "![", "]:", "(", "<",
    ">", "</b>", "<b>", "<a href=", "<?", "<![CDATA[", "<3", "&", "&#", "|", "\n| ", "\n|---|\n",
    "\n# ", "\n> ", "\n- ", "\n1. ", "\n    ", "\n---\n", "\n===\n", "\n", "\n\n", "\r\n", "\\",
    '<prosody rate="slow">', "</prosody>", '<break time="1s">', '<sub alias="x">', "\u3010",
]
WORDS = """river garden window kettle morning letter silver market candle forest basket harbor
yellow gentle carried walked opened found behind under never always their little""".split()  # noqa: SIM905
# fmt: on


def shown(script):
    said = f"({script.lead_s:g}) " if script.lead_s else ""
    for phrase in script.phrases:
        said += " ".join(word.text for word in phrase.spoken)
        said += " | " if phrase.pause_s is None else f" ({phrase.pause_s:g}) "
    return said.removesuffix(" | ").strip()


def parts_of(fragments):
    splitter = Splitter()
    parts = [part for fragment in fragments for part in splitter.push(fragment)]
    parts += splitter.flush()
    splitter.close()
    return parts


def in_fragments(text, generator):
    at = 0
    while at < len(text):
        yield text[at : (at := at + generator.randint(1, 9))]


def heard(*texts):
    """Return each word that is said, with its style."""
    spoken = (word for text in texts for phrase in Script(text).phrases for word in phrase.spoken)
    return [(x, word.style) for word in spoken for x in re.findall(r"[^\W_]+", word.text.lower())]


def prose(generator, sentences, strays=0.08):
    text, words = "", []
    for _ in range(sentences):
        words += (sentence := generator.choices(WORDS, k=generator.randint(4, 12)))
        for word in f"{' '.join(sentence).capitalize()}{generator.choice('..?!')}".split():
            stray = generator.choice(STRAYS) if generator.random() < strays else ""
            text += stray + " " * bool(stray and generator.random() < 0.6) + word + " "
        text += generator.choice(["", "", "", "\n", "\n\n"])
    return text, words


@pytest.mark.parametrize("text", MARKUP, ids=lambda text: ascii(text)[:30])
def test_only_markup_is_left_out(text):
    assert shown(Script(text)) == MARKUP[text]
    assert heard(*(part.text for part in parts_of(text))) == heard(text)


def test_stray_markers_lose_no_word_whole_in_fragments_or_in_a_book():
    generator = random.Random(0)
    for _ in range(120):
        text, words = prose(generator, generator.choice([3] * 10 + [6] * 8 + [12, 60]))
        whole = heard(text)
        assert [word for word, _ in whole if word in WORDS] == words, text
        for fragments in ([text], in_fragments(text, generator)):
            assert heard(*(part.text for part in parts_of(fragments))) == whole, text
    book, words = prose(generator, 600, strays=0.02)
    assert len(book) > 3 * MAX_TEXT_CHARACTERS
    said = heard(*(part.text for part in parts_of([book])))
    assert [word for word, _ in said if word in WORDS] == words
    assert heard(*(part.text for part in parts_of(in_fragments(book, generator)))) == said


def test_parts_have_the_words_and_the_offsets_of_the_whole():
    generator, cut = random.Random(0), 0
    usable = [text for text in MARKUP if not text.startswith(("<speak", "😀"))]
    usable += ["It cost $7. That is all.", "When you get there, ring Dr. Lee."] * 4
    for _ in range(150):
        joints = generator.choices([" ", ". ", "\n", "\n\n", "! "], k=4)
        text = "".join(generator.choice(usable) + joint for joint in joints)
        parts = parts_of(in_fragments(text, generator))
        cut += len(parts) - 1
        assert heard(*(part.text for part in parts)) == heard(text), text
        listed = [
            (word.text, part.origins[word.start], part.origins[word.end - 1] + 1)
            for part in parts
            for word in Script(part.text).written()
        ]
        assert listed == [word[:3] for word in Script(text).written()], text
    assert cut > 300


def test_a_long_paragraph_is_read_again_from_outside_its_markup():
    generator = random.Random(0)
    sentences = (
        "**It is done.**",
        '<emphasis>We left.</emphasis><break time="1s"/>',
        "See [the map. It helps](http://a.b/c) now.",
        "<i>Tea &amp; cake.</i><br>",
        "[sighs] So $x^2$ is `big`.",
        "The river ran on.",
    )
    for _ in range(4):
        text = " ".join(generator.choices(sentences, k=250))
        for fragments in ([text], in_fragments(text, generator)):
            assert heard(*(part.text for part in parts_of(fragments))) == heard(text)


def test_arbitrary_fragments_are_cut_or_refused():
    generator, read = random.Random(0), 0
    for _ in range(500):
        text = arbitrary(generator)
        try:
            whole, parts = heard(text), parts_of(in_fragments(text, generator))
            assert heard(*(part.text for part in parts)) == whole, text
        except InvalidArgumentError:
            continue
        read += 1
    assert read > 250


def test_listed_words_have_no_markup():
    text = "# A **big** day\n\nThe pro-\ncedure [at](http://a.b) R&amp;D\n```sh\nls\n```"
    words = [word for word in Script(text).written() if word.text]
    assert [word.text for word in words] == ["A", "big", "day", "The", "procedure", "at", "R&D"]
    assert [text[word.start : word.end] for word in words][-3:] == ["pro-\ncedure", "at", "R&amp;D"]
    assert [word.text for word in words if word.starts_line] == ["The"]


def test_a_cue_lasts_for_its_sentence_if_the_voice_has_it():
    text = "[sadly] Go home. [whispers] Be quiet. Then stop."
    sad, soft, plain = (p.spoken[-1].style for p in Script(text, emotions=["sad"]).phrases)
    assert (sad.emotion, soft.emotion, soft.volume, plain.volume) == ("sad", None, 0.5, 1)
    assert Script(text).phrases[0].spoken[0].style == plain


@pytest.mark.parametrize("root", ["{}", '<?xml version="1.0"?>\n<speak>{}</speak>'])
def test_a_book_changes_voice_and_emotion_at_any_length(root):
    chapter = "It was the river. " * 700
    body = f'<voice name="eric">Café. {chapter}<emotion name="sad">{chapter}</emotion></voice>End.'
    text = root.format(body)
    said = heard(*(part.text for part in parts_of([text])))
    styles = [(style.voice, style.emotion) for _, style in said]
    assert styles == [("eric", None)] * 2801 + [("eric", "sad")] * 2800 + [(None, None)]
    last = parts_of([text])[-1]
    assert last.origins[Script(last.text).written()[-1].start] == text.index("End.")


def test_a_document_that_never_closes_is_an_error():
    with pytest.raises(InvalidArgumentError, match="not well formed"):
        parts_of(["<speak>One. Two."])


def test_what_waits_to_be_spoken_stays_short():
    text = f"Hi <think>{'So. Hm. ' * 5000}</think> there. " + "on and " * 3000
    parts = parts_of([text])
    assert max(len(part.text) for part in parts) <= 2100
    said = [word for word, _ in heard(*(part.text for part in parts))]
    assert said == ["hi", "there", *["on", "and"] * 3000]


def test_a_tag_on_every_word_still_fits_in_a_request():
    parts = parts_of(['<prosody rate="slow" volume="loud">a</prosody> ' * 900 + "<b></b>" * 3000])
    assert max(len(part.text) for part in parts) < MAX_TEXT_CHARACTERS
    assert len(heard(*(part.text for part in parts))) == 900


def test_a_scene_break_does_not_hold_back_a_stream():
    splitter, text = Splitter(), "Go.\n\n~~~\n\nThe sun rose.\n\nIt was warm. We"
    parts = [part for character in text for part in splitter.push(character)]
    assert [part.pause_s for part in parts] == [0, 1.5, 0.5]


def spoken_at_once(messages):
    """Return what is spoken on each message's arrival, and then at the end."""
    joiner, splitter, turns = Messages(), Splitter(), []
    for message in messages:
        turns.append([])
        for fragment in joiner.fragments(message):
            signal = isinstance(fragment, Signal)
            turns[-1] += splitter.flush(patient=True) if signal else splitter.push(fragment)
    turns.append(list(splitter.flush()))
    return [" ".join(word for part in turn for word, _ in heard(part.text)) for turn in turns]


def test_whole_sentences_are_told_from_tokens():
    assert spoken_at_once(["Sure!", "Your total is $45.", "12 items.", "Ask Dr.", "Lee."]) == [
        *("sure", "your total is forty five dollars", "twelve items", "", "ask doctor lee", ""),
    ]
    for tokens in (["It", " is", " $45.", "12", " now."], ["It i", "s $45.", "12 now."]):
        assert spoken_at_once(tokens)[-1] == "it is forty five dollars twelve cents now"
    long = " ".join(WORDS * 3) + "."
    assert spoken_at_once(textwrap.wrap(long, 200))[-2:] == [long[:-1], ""]
    assert "".join(spoken_at_once(["<think>Plan it.", "Act.", "</think>Hello."])) == "hello"
