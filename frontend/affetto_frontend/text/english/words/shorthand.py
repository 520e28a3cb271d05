"""The shorthand of chat, and of trades in which a few letters stand for a phrase."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import concerns, follows, precedes, table
from affetto_frontend.text.english.numeric.numbers import letters

CHAT = table("""
    btw=by the way, pls|plz|plse=please, thx|thnx|tnx|thks=thanks, ty=thank you, yw=you're welcome
    tysm=thank you so much, tyvm=thank you very much, idk=I don't know, idc=I don't care
    imo=in my opinion, imho=in my humble opinion, tbh=to be honest, tbf=to be fair, omg=oh my god
    lmk=let me know, brb=be right back, tmrw|tmr|tmw|2moro|2morrow|2mrw=tomorrow, 2day=today
    2nite|2night|tonite=tonight, ngl=not gonna lie, rn=right now, txt=text, l8r=later, l8=late
    gr8=great, m8=mate, w8=wait, h8=hate, b4=before, 4ever=forever, some1=someone, any1|ne1=anyone
    every1=everyone, no1=no one, bc|bcuz|bcoz|cuz|coz=because, ppl=people, abt=about, rly=really
    srsly=seriously, sry|srry=sorry, prob|prolly=probably, obv|obvs=obviously, defo=definitely
    nvm=never mind, omw=on my way, otw=on the way, ttyl=talk to you later, gtg|g2g=got to go
    jk|j/k=just kidding, np=no problem, ikr=I know right, smh=shaking my head, irl=in real life
    afaik=as far as I know, iirc=if I recall correctly, fwiw=for what it's worth, ofc=of course
    icymi=in case you missed it, wyd=what are you doing, wbu=what about you, hbu=how about you
    wdym=what do you mean, hmu=hit me up, ily|ilu=I love you, bday|b-day=birthday, bf=boyfriend
    gf=girlfriend, fr=for real, tho=though, thru=through, cya=see ya, ic=I see, kk=okay
    dw=don't worry
    smth|sth=something, nbd=no big deal, istg=I swear to god, jic=just in case, gl=good luck
    gn=good night, wfh=working from home, ooo=out of office, eod=end of day, atm=at the moment
    tgif=T-G-I-F, wtf=W-T-F, wth=what the hell, lmao=L-M-A-O, rofl=R-O-F-L, afk=A-F-K, bff=B-F-F
    dm=D-M, dms=D-M's, gg=G-G, tmi=T-M-I, ama=A-M-A, iykyk=if you know you know, xoxo=X O X O
    srs=serious, gud=good, kno=know, omfg=O-M-F-G, nite=night, hbd=happy birthday, yday=yesterday
    cud=could
    shud=should, wud=would, luv=love, wat|wut=what
    hav=have, nxt=next, enuf=enough, pw=password, 4get=forget, dr=doctor, addy=address
""")
_NAMES_TOO = {"ty", "fr", "rn", "np", "bc", "ic", "gl", "gn", "dw", "bf", "gf", "tho", "ama", "b4"}
_NAMES_TOO |= {"atm", "prob", "txt", "ooo", "cud", "wat", "l8", "m8", "w8", "h8", "dm", "ofc"}
_NAMES_TOO |= {"dr", "addy"}
"""These are shorthand only in lower case."""
_CONTRACTIONS = """I'm I've isn't aren't wasn't weren't don't doesn't didn't can't couldn't won't
    wouldn't shouldn't haven't hasn't hadn't mustn't needn't ain't you're they're you've they've
    we've you'll they'll it'll that'll you'd they'd he's she's that's what's there's here's who's
    where's how's could've would've should've y'all o'clock ma'am c'mon"""
CONTRACTIONS = {word.replace("'", "").lower(): word for word in _CONTRACTIONS.split()}
_DIGIT_WORDS = "zero|one|two|three|four|five|six|seven|eight|nine"
_VERBS = (
    "be|go|get|do|see|call|text|send|try|take|have|let|come|check|tell|ask|just|pick|meet|bring"
)

CLINICAL = table("""
    po|p.o=by mouth, prn|p.r.n=as needed, bid|b.i.d|bd=twice a day, tid|t.i.d|tds=three times a day
    qid|q.i.d|qds=four times a day, qd|q.d=once a day, qod=every other day, qhs|hs|q.h.s=at bedtime
    qam=every morning, qpm=every evening, npo=nothing by mouth, sq|subq|subcut=subcutaneously
    sl=under the tongue, tab=tablet, tabs=tablets, caps=capsules, gtt|gtts=drops, inj=injection
    pt=patient, pts=patients, hx=history, dx=diagnosis, tx=treatment, sx=symptoms, fx=fracture
    pmh=past medical history, c/o=complains of, h/o=history of, s/p=status post, r/o=rule out
    f/u=follow-up, n/v=nausea and vomiting, d/c=discontinue, wnl=within normal limits
    abx=antibiotics, bilat=bilateral, neg=negative, pos=positive, htn=hypertension, sob=S-O-B
""")
_MEDICINE = (
    r"\d+ ?(?:mg|mcg|mL|ml|g|units?|IU|puffs?|drops?)|tabs?|tablets?|capsules?|doses?|pain|fever|mg"
    r"|patient|y/?o|year.old|q\d+h|po|prn|hx|dx|s/p|h/o|r/o|N/V|htn|bp|IV|chest|nausea|surgery"
    r"|admitted"
    r"|discharged?|presents|presented|denies|reports|allergic|diagnos\w+|symptoms|clinic|cough|npo"
    r"|(?-i:[Pp]t)|qid|tid|mouth|as needed|a day|insulin|antibiotics|blood|post-?op|dizziness"
)
MARKETS = table("""
    YoY|yoy|YOY=year over year, QoQ|qoq=quarter over quarter, MoM=month over month
    m/m=month over month, YTD|ytd=year to date, MTD=month to date, EBITDA=ee bit dah, GAAP=gap
    CAGR=C-A-G-R, a/c=account
    Rx=R-X, c/o|C/O=care of, reb|rebs=rebounds, ast|asts=assists, blk|blks=blocks, stl=steals
    wkts=wickets, agg=aggregate, w/=with, aet|a.e.t=after extra time, lbw=L-B-W, y/o|y.o=year old
""")
_TOKEN = (
    r"(?<![\w/'.&$#@-])[A-Za-z\d]++(?:[./][A-Za-z]++){0,2}+(?:(?<=\b[Ww])/|(?<=\bb)-day)?"
    r"(?![\w'/&]|-\w)"
)


_NEVER_AFTER = {
    **dict.fromkeys(("pt", "pts", "tx"), r"\d ?|, "),
    **dict.fromkeys(
        ("cant", "wont", "ill", "id"), r"\b(?:the|an|his|her|your|their|my|is|was|be) "
    ),
    "sq": r"\d ?",
    "atm": r"(?:\d|\ban|\bthe) ?",
    "prob": r"\b(?:no|a) ",
}
_NEVER_BEFORE = {"po": r"\.? (?:Box|BOX|#|number|\d)", "c/o": r" [A-Z][a-z]"}
_ONLY_AFTER = {
    **dict.fromkeys(("tab", "tabs", "caps"), r"\d |one |two |\u00bd "),
    **dict.fromkeys(("bid", "sob", "po", "pos", "hs"), r"\d ?\w* (?:\w+ )?"),
}
"""Elsewhere the same letters are an ordinary word, or another abbreviation."""
_ONLY_CLINICAL = "prn", "npo", "s/p", "h/o", "hx", "qid", "qhs", "tid"
_LETTERS = table("u=you, r=are, c=see, n=and, y=why, k=okay, b=be, w=with")
_LETTER_BEFORE = {
    "u": "",
    "b": r" (?:there|back|home|late|right)\b",
    "w": r" (?!(?:and|or|for|in|to|as) )[A-Za-z]{2}",
    "k": r"[,.!]|$| (?:see|thx|thanks|cool|bye|np)\b",
}
"""Any other letter is a word only beside a pronoun."""
_KEYS = {*CLINICAL, *CHAT, *CONTRACTIONS, *_LETTERS, *map(str.lower, MARKETS), "ur", "ill", "id"}


def _clinical(match: re.Match[str], key: str) -> str | None:
    if key not in CLINICAL or match[0] == "PT" or precedes(match, _NEVER_BEFORE.get(key, "(?!)")):
        return None
    if not match[0].isupper() and not follows(match, _ONLY_AFTER.get(key, "")):
        return None
    sure = key in _ONLY_CLINICAL or (key[1] == "." and key != "p.o")
    person = key == "pt" and follows(match, r"^|\b[Tt]he ") and precedes(match, r"\.? [a-z]")
    said = CLINICAL[key].removeprefix("at " if follows(match, r"\bat ") else "")
    return said if sure or person or concerns(match, _MEDICINE) else None


def _market(match: re.Match[str], key: str) -> str | None:
    if key == "a/c":
        return "account" if precedes(match, r"\.? (?i:no|num|ending|bal|[#\dx*])") else "A-C"
    return MARKETS.get(key if key == "w/" else match[0])


def _chat(match: re.Match[str], key: str) -> str | None:
    if key == "ur":
        verb = precedes(match, r" (?:\w+ing|a|an|the|so|not|right|welcome|gonna|too)\b")
        return "you're" if verb else "your"
    word = match[0]
    named = word != key and (key in _NAMES_TOO or (word.isupper() and len(word) < 4))
    return None if named else CHAT.get(key)


def _contraction(match: re.Match[str], key: str) -> str | None:
    if match[0] in ("IM", "ID"):
        return None
    verb = precedes(match, rf" (?:{_VERBS}|like|love|rather|[a-z]+ (?:u|you|ya|it|them))\b")
    if (
        key in ("ill", "id")
        and verb
        and not precedes(match, r" (?:with|and|but|for|from|to|of|as|so|when|if)\b")
    ):
        return f"I'{key[1:]}"
    return CONTRACTIONS.get(key)


def _letter(match: re.Match[str], key: str) -> str | None:
    """In chat a letter may be a word, but in algebra it is a letter."""
    if match[0] not in _LETTERS or follows(
        match, r"(?:[=+*<>(^]|(?<!\bw)/|\b(?:\d+|letter|vector|of|where)) ?"
    ):
        return None
    if precedes(match, r" ?[=+*/<>)^]| (?:is|equals|denotes|and [a-z]\b)"):
        return None
    if key == "k" and not follows(match, "^"):
        return None
    pronoun = precedes(match, r" (?:u|ur|ya|you|we|they)\b") or follows(
        match, r"\b(?:u|we|they|gonna|wanna) "
    )
    return _LETTERS[key] if pronoun or precedes(match, _LETTER_BEFORE.get(key, "(?!)")) else None


def _word(match: re.Match[str]) -> str | None:
    if (key := match[0].lower()) not in _KEYS or follows(match, _NEVER_AFTER.get(key, "(?!)")):
        return None
    readings = (read(match, key) for read in (_clinical, _market, _chat, _contraction, _letter))
    return next(filter(None, readings), None)


def _every(match: re.Match[str]) -> str:
    period = {"h": "hours", "d": "days", "w": "weeks", "m": "minutes"}[match[3][0].lower()]
    return f"every {match[1]}{f' to {match[2]}' if match[2] else ''} {period}"


def _aged(match: re.Match[str]) -> str:
    sex = {"M": " male", "F": " female", None: ""}[match[2]]
    describes = sex or precedes(match, r" [a-z]") or follows(match, r"\b(?i:an?|my|her|his) ")
    return f"{match[1]} year{'' if describes else 's'} old{sex}"


def _rating(match: re.Match[str]) -> str | None:
    grade, sign = match[1], {"+": " plus", "-": " minus"}[match[2].replace("\u2212", "-")]
    spelt = precedes(match, rf" (?:[A-Z]\b|dash|dot|slash|underscore|{_DIGIT_WORDS})")
    if match[0] == "A-" and (
        spelt or not follows(match, r"\b(?:an|to|at|rated|from|of|is|type|and) ")
    ):
        return None  # This is how a lone letter is marked.
    if grade in ("A", "B", "AB", "O") and (
        grade in ("O", "AB") or concerns(match, "blood|donors?")
    ):
        return letters(grade) + (" positive" if "plus" in sign else " negative")
    return ("triple A-" if grade == "AAA" else letters(grade)) + sign


BATTING = table("HR|HRs=home runs, TD|TDs=touchdowns, INT|INTs=interceptions, Ks=strikeouts")
DIGIT_RULES: list[tuple[str, Rewrite]] = [
    (r"\b[qQ] ?(\d{1,2})(?:[-\u2013](\d{1,2}))? ?((?i:hrs?|h|wks?|min)|d)\b", _every),
    (r"\b(\d{1,3})[ -]?(?:y/o|y\.o\.?|yo)(?: ?([MF]))?(?!\w)", _aged),
    (
        r"(?<=[A-Za-z.] )[x\u00d7] ?(?=\d{1,2} ?(?:days?|d|weeks?|wks?|months?|hours?)\b)",
        "for ",
    ),
    (
        r"(?<=\d )(?:HRs?|TDs?|INTs?|Ks)\b(?! (?:staff|managers?|\d))",
        lambda m: BATTING[m[0]].removesuffix("s" * follows(m, r"\b1 ")),
    ),
    (r"\b(\d\d?)w ?([0-6])d\b", r"\1 weeks \2 days"),
    (r"\b(Aa?|Baa?|Caa)([123])\b", lambda m: None if m[1] == "A" else f"{letters(m[1])} {m[2]}"),
]
SIGN_RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<![\w+-])(A{1,3}|B{1,3}|C{1,3}|AB|[DO])([-+\u2212])"
        r"(?![\w+\"-]| (?:and|or|to) [A-Z]-\w)",
        _rating,
    ),
]
RULES: list[tuple[str, Rewrite]] = [(_TOKEN, _word), (r"\b[Ww]/(?=[a-z]{3})", "with ")]
