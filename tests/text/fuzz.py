"""Random text for the front end. Run this file with a number of minutes of CPU time to fuzz for."""

import random
import re
import sys
import time

from affetto_frontend.text.reader import read
from affetto_frontend.text.symbols import Alphabet
from affetto_models.catalogue import default_inventory
from affetto_spec.errors import InvalidArgumentError

# fmt: off
PIECES = [
    *"0123456789 $€%.,:/-\u2013*_#|`[]()<>&\n'\"!?;=+^~\\{}@x",
    *"°\u00bd\u00b2\u0663\u0301\u200d\ufe0f\U0001f600\x00\x01aAkmIV\u732b\u0436\u03b1\U000f0000",
    "a.m.", "May ", "Dr. ", "th", "kg", "www.", ".com", " to ", "9" * 20, "00", "Elm St", "a. ",
    "code ", "room ", "read ", "Henry ", "XIV", "USB", "v1.2", "on ", "won ", "Mon", "<b>", "</p>",
    "&amp;", "&#983040;", "```", "<think>", "\\frac{", "$x^", "1/2", " tsp", "2026-03-14T09:30",
    "[[", "vozzoth ", "-A", "'s", " exp ", "\\(", "\\)", '<break time="1s"/>', "&#0;", "\u2032",
    "mg/", "^-", "***", "w-", "ooo", " Ave ", ", OR ", "USD", "q6h", "(a)", "[sighs]", "~~~",
    "\n\n",
]
TAGS = [
    *(("prosody", x) for x in ('rate="fast"', 'pitch="-9%"', 'volume="silent"', 'pitch="+9Hz"')),
    *(("say-as", f'interpret-as="{x}"') for x in ("digits", "ordinal", "cardinal", "telephone")),
    *(("say-as", f'interpret-as="date" format="{x}"') for x in ("ymd", "my", "y")),
    ("say-as", 'interpret-as="fraction"'), ("emotion", 'name="sad"'), ("sub", 'alias="x y"'),
    ("phoneme", 'ph="a"'), ("break", ""), ("s", ""), ("mark", 'name="m"'), ("emphasis", ""),
]
# fmt: on


def arbitrary(generator):
    def text():
        pieces = generator.choices(PIECES, k=generator.randrange(10))
        return "".join(pieces + [chr(generator.randrange(0xD800))] * (generator.random() < 0.1))

    def element(depth):
        name, attributes = generator.choice(TAGS)
        inner = element(depth - 1) if depth else re.sub("[<&\x00\x01]", "", text())
        return f"<{name} {attributes}>{inner}</{name}>" + generator.choice(["", " a", ", b ", "."])

    body = element(generator.randrange(2)) + element(0)
    return generator.choice([text(), text() + text(), f"<speak>{body}</speak>", body[:-3]])


def repeated(generator):
    """A short unit many times over is what overruns a buffer, or makes a pattern slow."""
    pool = PIECES if generator.random() < 0.7 else [chr(generator.randrange(0x3000)), ".", " "]
    unit = "".join(generator.choices(pool, k=generator.randrange(1, 4)))
    return ("go " + unit * 10_000)[: generator.choice([300, 300, 300, 1000, 10_000])]


def check(text, voice="en-us"):
    """Return whether the text was read. Anything but a clear refusal is raised."""
    alphabet = Alphabet(voice, INVENTORY["phoneme_ids"], 256)
    try:
        reading = read(text, alphabet, locate=len(text) % 2)
    except InvalidArgumentError:
        return False
    order = [word.word for segment in reading.segments for word in segment.words]
    assert order == sorted(order)
    assert all(len(segment.ids) <= 256 for segment in reading.segments)
    return True


INVENTORY = default_inventory()

if __name__ == "__main__":
    generator, end = random.Random(), time.process_time() + 60 * float(sys.argv[1])
    count = failures = slowest_s = 0
    while (started := time.process_time()) < end:
        text = (repeated if generator.random() < 0.03 else arbitrary)(generator)
        try:
            check(text, generator.choice(["en-us"] * 8 + ["en", "de"]))
        except Exception as error:
            failures += 1
            print(ascii(text[:200]), repr(error), flush=True)
        if (taken_s := time.process_time() - started) > slowest_s:
            print(f"{(slowest_s := taken_s):.2f} s for {text[:60]!a}", flush=True)
        count += 1
    print(f"{count} texts, {failures} failures")
