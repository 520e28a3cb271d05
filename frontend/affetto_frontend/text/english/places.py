"""Postal addresses: streets, regions and postcodes, by the tables of the postal services."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import either, follows, precedes, table
from affetto_frontend.text.english.numeric.numbers import digits, paired, spelled

STREETS = table("""
    Aly=Alley, Anx=Annex, Arc=Arcade, Ave|Av=Avenue, Aves=Avenues, Sts=Streets
    Bch=Beach, Bnd=Bend, Blf=Bluff, Blvd=Boulevard
    Br=Branch, Brg=Bridge, Brk=Brook, Byp=Bypass, Cswy=Causeway, Cir=Circle, Cl=Close, Cmn=Common
    Cor=Corner, Cres|Cr=Crescent, Crk=Creek, Ct=Court, Ctr=Center, Cv=Cove, Cyn=Canyon, Dr=Drive
    Esp=Esplanade, Expy|Expwy=Expressway, Ext=Extension, Fld=Field, Fls=Falls, Frk=Fork
    Fwy=Freeway, Gdn=Garden, Gdns=Gardens, Gln=Glen, Grn=Green, Grv|Gr=Grove, Gtwy=Gateway
    Hbr=Harbor, Hl=Hill, Hls=Hills, Holw=Hollow, Hts=Heights, Hwy=Highway, Jct=Junction, Lk=Lake
    Ln=Lane, Lndg=Landing, Mdw=Meadow, Mdws=Meadows, Mnr=Manor, Mtn=Mountain, Orch=Orchard
    Pde=Parade, Pk=Park, Pkwy|Pky=Parkway, Pl=Place, Plz=Plaza, Pt=Point, Rd=Road, Rdg=Ridge
    Riv=River, Shr=Shore, Spg=Spring, Spgs=Springs, Sq=Square, St=Street, Sta=Station
    Ter|Terr|Tce=Terrace, Tpke=Turnpike, Trce=Trace, Trl=Trail, Vis=Vista, Vlg=Village
    Vly=Valley, Vw=View, Wy=Way, Xing=Crossing, Yd=Yard
""")
"""These are from the USPS's Publication 28, with those of Britain and Australia."""
_SURELY_STREETS = (
    "Aves?|Sts|Rd|Blvd|Ln|Hwy|Pkwy|Fwy|Expy|Tpke|Cres|Gdns|Hts|Sq|Pl|Tce|Terr|Trl|Spgs|Mtn"
)
STATES = table("""
    AL|Ala.=Alabama, AK=Alaska, AZ|Ariz.=Arizona, AR|Ark.=Arkansas, CA|Calif.|Cal.=California
    CO|Colo.=Colorado, CT|Conn.=Connecticut, DE|Del.=Delaware, FL|Fla.=Florida, GA|Ga.=Georgia
    HI=Hawaii, ID=Idaho, IL|Ill.=Illinois, IN|Ind.=Indiana, IA=Iowa, KS|Kan.|Kans.=Kansas
    KY|Ky.=Kentucky, LA|La.=Louisiana, ME=Maine, MD|Md.=Maryland, MA|Mass.=Massachusetts
    MI|Mich.=Michigan, MN|Minn.=Minnesota, MS|Miss.=Mississippi, MO|Mo.=Missouri, MT|Mont.=Montana
    NE|Neb.|Nebr.=Nebraska, NV|Nev.=Nevada, NH|N.H.=New Hampshire, NJ|N.J.=New Jersey
    NM|N.M.=New Mexico, NY|N.Y.=New York, NC|N.C.=North Carolina, ND|N.D.=North Dakota, OH=Ohio
    OK|Okla.=Oklahoma, OR|Ore.=Oregon, PA|Pa.|Penn.=Pennsylvania, RI|R.I.=Rhode Island
    SC|S.C.=South Carolina, SD|S.D.=South Dakota, TN|Tenn.=Tennessee, TX|Tex.=Texas, UT=Utah
    VT|Vt.=Vermont, VA|Va.=Virginia, WA|Wash.=Washington, WV|W.Va.=West Virginia
    WI|Wis.|Wisc.=Wisconsin, WY|Wyo.=Wyoming, PR=Puerto Rico, GU=Guam, VI=Virgin Islands, DC=D-C
    AB=Alberta, BC=British Columbia, MB=Manitoba, NB=New Brunswick, NL=Newfoundland and Labrador
    NS=Nova Scotia, ON|Ont.=Ontario, PE=Prince Edward Island, QC|Que.=Quebec, SK|Sask.=Saskatchewan
    NU=Nunavut, YT=Yukon, NSW=New South Wales, VIC=Victoria, QLD|Qld=Queensland, TAS=Tasmania
""")
_WITH_FOUR_DIGITS = table(
    "WA=Western Australia, SA=South Australia, NT=Northern Territory, ACT=A-C-T"
)
_DEGREES = "MD", "MA", "MS", "PA", "DC", "PE", "OK", "ID", "PR", "VI", "BC", "CT", "AB", "MB", "NB"
"""After a name and a comma, these need another sign that they are places."""
COUNTIES = table("""
    Beds=Bedfordshire, Berks=Berkshire, Bucks=Buckinghamshire, Cambs=Cambridgeshire
    Derbys=Derbyshire, Glos=Gloucestershire, Hants=Hampshire, Herts=Hertfordshire, Lancs=Lancashire
    Leics=Leicestershire, Lincs=Lincolnshire, Middx|Mddx=Middlesex, Northants=Northamptonshire
    Notts=Nottinghamshire, Oxon=Oxfordshire, Salop|Shrops=Shropshire, Staffs=Staffordshire
    Warks=Warwickshire, Wilts=Wiltshire, Worcs=Worcestershire, Yorks=Yorkshire
""")
COMPASS = table("""
    N=North, S=South, E=East, W=West, NE=Northeast, NW=Northwest, SE=Southeast, SW=Southwest
    NB=northbound, SB=southbound, EB=eastbound, WB=westbound
""")
_SHORT_STATES = either(code for code in STATES if "." in code or not code.isupper())
_HEADING = r"(?:[NS][EW]|[NSEW])\b"
_KINDS = rf"{either(STREETS)}|{'|'.join(sorted(set(STREETS.values())))}|Broadway|Loop|Row|Mews|Walk"
_POSTCODE = r"[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d"


def _house(match: re.Match[str]) -> str | None:
    if (
        match["kind"] in ("Dr", "St", "Pt")
        and precedes(match, rf" (?!{_HEADING}|Apt|Ste|Suite|Unit)[A-Z][a-z]")
        and not match["name"]
    ):
        return None  # This is a title, as in "At 9 Dr. Lee came".
    if not (match["name"] or match["kind"] == "Broadway"):
        return None
    heading, side = (
        f" {COMPASS[match[name]]}" if match[name] else "" for name in ("heading", "side")
    )
    name = re.sub(r"^ St\b\.?", " Saint", match["name"])
    kind = STREETS.get(match["kind"], match["kind"])
    house = f"{paired(match['house'])} {match['flat']}".strip()
    if match["first"]:
        house = f"{paired(match['first'])} to {house}"
    house = "number " * bool(match["number"]) + house
    return f"{house}{heading}{name} {kind}{side}"


def _street(match: re.Match[str]) -> str | None:
    name, kind, side = match.groups()
    if kind == "Cir" and name[0].isdecimal():
        return None  # This is a court.
    titled = (
        kind in ("Dr", "St", "Pt") and not side and precedes(match, r" (?!Apt|Ste|Suite|Unit)[A-Z]")
    )
    sure = re.fullmatch(_SURELY_STREETS, kind) or (kind in ("Dr", "St", "Ct") and not titled)
    if not (
        sure or (not titled and follows(match, r"\b(?:on|at|onto|off|along|and) (?:[A-Z]\w+ )?"))
    ):
        return None
    return f"{name} {STREETS[kind]}{f' {COMPASS[side]}' if side else ''}"


def _state(match: re.Match[str]) -> str | None:
    comma, code = match.groups()
    if code in _WITH_FOUR_DIGITS and precedes(match, r",? \d{4}\b"):
        return f"{comma} {_WITH_FOUR_DIGITS[code]}"
    coded = precedes(match, rf",? (?:\d{{5}}\b|{_POSTCODE})") or (len(code) == 3 and code.isupper())
    placed = follows(
        match,
        r"\b(?:in|to|from|near|of|at|for) (?:[A-Z][\w.']+ ){0,2}[A-Z][\w']+"
        r"|\w, (?:[A-Z]\w+ ){0,2}[A-Z]\w+",
    )
    listed = precedes(match, r",? (?:and |or )?[A-Z]{2,4}\b") and not precedes(match, r", USA?\b")
    ends_phrase = precedes(match, r"[.,;:)?!]|$| [a-z]")
    placed = placed and (code != "OK" or follows(match, r"\b(?:in|to|from|near) [\w ]+"))
    sure = placed or not (code in _DEGREES or code in ("IN", "OR", "ME", "HI", "OH", "ON", "Miss."))
    if code in STATES and (
        coded
        or (
            comma
            and ends_phrase
            and sure
            and not listed
            and not follows(match, r"\b(?:Dr\.|Doctor) [\w ]+")
        )
    ):
        return f"{comma} {STATES[code]}"
    return None


def _postcode(match: re.Match[str]) -> str:
    outward, inward = match[0].split()
    district = re.fullmatch(r"([A-Z]+)([1-9]\d)", outward)
    first = f"{spelled(district[1])} {paired(district[2])}" if district else spelled(outward)
    return f"{first}, {spelled(inward)}"


def _zip_code(match: re.Match[str]) -> str:
    return ", ".join(map(digits, match[0].split("-")))


_REGION = "|".join(sorted({*STATES.values(), *_WITH_FOUR_DIGITS.values()}))
RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<![\d$.,:/])\b(?P<number>No\. )?(?:(?P<first>\d{1,3})[-\u2013](?=\d{1,3} ))?"
        rf"(?P<house>\d{{1,5}})(?P<flat>[A-Z]?)(?: (?P<heading>{_HEADING})\.?)?"
        r"(?P<name>(?: (?:St\b\.?|(?!St\b)[A-Z][A-Za-z']+|[A-DF-MO-RT-V](?= St)"
        r"|\d+[a-z]{2})){0,4}?) "
        rf"(?P<kind>(?<![\d] )St|(?!St\b)(?:{_KINDS}))\b\.?"
        rf"(?: (?P<side>{_HEADING})(?!\. [A-Z][a-z]))?",
        _house,
    ),
    (rf"\b([NSEW])\b\.?(?= (?:[A-Z][a-z]+|\d+[a-z]{{2}}) (?:{_KINDS})\b)", lambda m: COMPASS[m[1]]),
    (
        rf"\b([A-Z][a-z']+|[A-Z]{{3}}(?= Dr\.)|\d+[a-z]{{2}}) ({either(STREETS)})\b\.?+"
        rf"(?: ({_HEADING})(?!\.? [A-Z][a-z]))?",
        _street,
    ),
    (
        r"(?<=[\w.] )(?:Ave|Blvd|Pkwy|Fwy|Expy|Tpke)\b(?! Maria)\.?",
        lambda m: STREETS[m[0].rstrip(".")],
    ),
    (
        rf"(?<=[a-z])(,?) ([A-Z]{{2,3}}\b|{_SHORT_STATES})",
        _state,
    ),
    (
        rf"(?:(?<=District of )|(?<=\bD\. )|(?<=\b[DR]-))(?:{_SHORT_STATES})"
        r"|\b(?:Calif|Cal|Tex|Fla|Mass|Del)\.(?= [A-Z][a-z]+\.| Code| Penal)",
        lambda match: STATES[match[0]],
    ),
    (
        rf"(?<=[a-z], )(?:{either(COUNTIES)})\b\.?(?! [a-z]+ed\b)",
        lambda m: COUNTIES[m[0].rstrip(".")],
    ),
    (r"\bCo\. (?:Rd|Road|Hwy)\b\.?", "County Road"),
    (r"(?<=\bthe )[NS][EW](?= (?:corner|side|entrance|coast|wing))", lambda m: COMPASS[m[0]]),
    (r"\bCo\.(?= [A-Z][a-z])(?:(?<=, Co\.)|(?<=in Co\.))", "County"),
]
DIGIT_RULES: list[tuple[str, Rewrite]] = [
    (rf"\b(?:{_POSTCODE})\b", _postcode),
    (
        r"(?<![\w$.,-])\d{4,5}(?:-\d{4})?\b(?![.,]\d)",
        lambda m: (
            _zip_code(m)
            if (
                follows(m, rf"\w,? (?:{_REGION}),? ")
                and (
                    len(m[0]) > 4
                    or follows(
                        m, "(?:Wales|Victoria|Queensland|Tasmania|Australia|Territory|A-C-T),? "
                    )
                )
            )
            else None
        ),
    ),
    (
        r"\b((?:I|US|SR|[Rr]oute|[Hh]ighway|Interstate)[- ]\d{1,3}|[AM]\d{1,3}) ([NSEW]B?)\b(?!-)",
        lambda match: f"{match[1]} {COMPASS[match[2]]}",
    ),
    (
        r"(?:(?<=\d km )|(?<=\d mi )|(?<=\d mi\. )|(?<= miles ))([NS][EW]|[NSEW])\b",
        lambda m: COMPASS[m[1]],
    ),
    (r"(?<=\d[a-z]{2} )[Ff]lr?\b\.?", "floor"),
    (
        r"(?:(?<=\u00b0)|(?<=\d['\u2032\"\u2033])) ?([NSEW])\b",
        lambda match: (
            f" {COMPASS[match[1]]}" if follows(match, r"\u00b0[\d.'\u2032\"\u2033 ]*") else None
        ),
    ),
]
