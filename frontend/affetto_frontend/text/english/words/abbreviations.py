"""Abbreviations are read in full. One that is also a word needs its full stop, or its place."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import either, follows, precedes, table
from affetto_frontend.text.english.words import dictionary

TITLES = table("""
    Dr=Doctor, Drs=Doctors, Mr=Mister, Mrs=Missus, Ms=Miz, Mx=Mix, Prof=Professor, St=Saint
    Mt=Mount, Ft=Fort, Pt=Point, Gen=General, Sen=Senator, Gov=Governor, Capt|Cpt=Captain
    Lt=Lieutenant, Sgt=Sergeant, Rev|Revd=Reverend, Rep=Representative, Col=Colonel, Maj=Major
    Adm=Admiral, Fr=Father, Hon=Honorable, Pres=President, Det=Detective, Supt=Superintendent
    Cpl=Corporal, Pvt=Private, Cmdr|Cdr=Commander, Brig=Brigadier, Insp=Inspector, Ofc=Officer
    Amb=Ambassador, Msgr=Monsignor, Cllr=Councillor, Rt=Right, Assoc=Associate, Mme=Madame
    Mlle=Mademoiselle, Messrs=Messers, Sec=Secretary, Dir=Director, Adj=Adjunct, Ste=Saint
""")
AFTER_NAMES = table("""
    Inc=Incorporated, Ltd=Limited, Corp=Corporation, Jr|Jnr=Junior, Sr|Snr=Senior, Bros=Brothers
    Univ=University, Utd=United, Esq=Esquire, Pty=Proprietary, Mfg=Manufacturing, plc=P-L-C
    Hldgs=Holdings, Hosp=Hospital, Inst=Institute, Cty|Cnty=County, Twp=Township, Stn=Station
""")
ANYWHERE = table("""
    e.g|eg=for example, i.e|ie=that is, etc=et cetera, cf=compare, viz=namely, n.b=N-B, a.m=A-M
    p.m=P-M, p.s=P-S
    a.k.a|a/k/a|aka=also known as, d/b/a|dba=doing business as, f/k/a=formerly known as
    w/o=without, w/in=within, b/c=because, b/w|btwn=between, and/or=and or, n/a=N-A
    p.a=per annum, p/a=per annum, p/w=per week, pcm=per calendar month, p/h=per hour, p.p=per person
    pppn=per person per night, pppw=per person per week, a.s.l=above sea level
    r/t=round trip, w/e=weekend, o/w=otherwise, y/y=year over year, q/q=quarter over quarter
    approx|appx=approximately, dept=department, depts=departments, govt|gov't=government
    incl=including, excl=excluding, misc=miscellaneous, avg=average, appt=appointment
    appts=appointments, acct=account, accts=accounts, qty=quantity, pkg=package, amt=amount
    pmt|pymt=payment, pmts=payments, txn=transaction, txns=transactions, stmt=statement
    xfer=transfer, chk|chkg=checking, chq=cheque, svc=service, svcs=services, mgr=manager
    mgmt=management
    mtg=meeting, mtgs=meetings, msg=message, msgs=messages, bldg=building, attn=attention
    intl|int'l=international, natl|nat'l=national, assn|ass'n=association, asst=assistant
    atty|att'y=attorney, dep't=department, comm'n=commission, cont'd|contd=continued
    rec'd|rcvd|recd=received, req'd|reqd=required, add'l|addl=additional, ctrl=control, cmd=command
    tbsp=tablespoon, tsp=teaspoon, mins=minutes, secs=seconds, hr=hour, hrs=hours, yr=year
    yrs=years, wk=week, wks=weeks, mth=month, mths=months, nts=nights, qtr=quarter, pct=percent
    wkly=weekly, wknd=weekend, wkdays=weekdays, pax=passengers, flt=flight, tkt=ticket
    tix=tickets, conf=confirmation, addr=address, pwd=password, fwd=forward, ctr=center
    bdrm=bedroom, wt=weight, ht=height, pts=points, yds=yards, lbs=pounds, mfr=manufacturer
    ibid=ibid, hwy=highway, rte=route, sched=schedule, subj=subject, std=standard, lvl=level
    asap=A-S-A-P, fyi=F-Y-I, tl;dr=T-L-D-R, rsvp=R-S-V-P, eta=E-T-A, tba=T-B-A, diy=D-I-Y
    stn=station, dbl=double, sgl=single, chg=change, shs=shares, cmt=comment, w.e.f=with effect from
    w/v=weight per volume, v/v=volume per volume, w/w=weight per weight, w.r.t|wrt=with respect to
    aff'd=affirmed, rev'd=reversed, n.o=not out
    spp=species, eqn=equation, soln=solution, aq=aqueous, ppt=precipitate
""")
WITH_A_STOP = table("""
    vit=vitamin, bal=balance, est=estimated, min=minimum, max=maximum, dep=departs, arr=arrives
    exp=expires
    temp=temperature, prev=previous, orig=original, ref=reference, esp=especially, avail=available
    int=interest, inv=invoice, cust=customer, acc=account, adj=adjusted, ann=annual, pd=paid
    ea=each, mo=month, mos=months, doz=dozen, ins=insurance, div=dividend, rev=revenue, mkt=market
    lat=latitude, alt=altitude, elev=elevation, pop=population, diam|dia=diameter, vol=volume
    conc=concentration, freq=frequency, resp=respectively, sp=species, var=variety, ed=edition
    eds=editors, trans=translated, anon=anonymous, opp=opposite, nr=near, tel=telephone
    mob=mobile, ext=extension, admin=admin, info=info, encl=enclosed, def=defeated, ret=retired
    cir=circuit, dist=district, supp=supplement, civ=civil, crim=criminal, proc=procedure
    evid=evidence, const=constitution, amend=amendment, stat=statutes, reg=regulation
    regs=regulations, fed=federal, app=appeals, sup=supreme, ct=court, bankr=bankruptcy
    pub=public, comm=committee, cong=congress, sess=session, exec=executive, aff=affidavit
    mot=motion, compl=complaint, pl=plaintiff, defs=defendants, res=resolution, gen=general
    chr=chromosome, dkt=docket, corp=corporation, pat=patent
    assoc=association, educ=education, bd=board, auth=authority, mut=mutual, sec=section
""")
"""These are read so only where the sentence goes on after the stop, or they are not words."""
NUMBERED = table("""
    no=number, nos=numbers, nr=number, apt=apartment, fig=figure, figs=figures, vol=volume
    vols=volumes, p|pg=page, pp|pgs=pages, ext|extn=extension, ch|chap=chapter, chs=chapters
    sec|sect|s=section, secs|ss=sections, subs|subsec=subsection, art=article, arts=articles
    eq=equation, eqs=equations, ver=version, ref=reference, refs=references, rm=room, ste=suite
    tel=telephone, ep=episode, op=opus, c|ca=circa, para=paragraph, paras=paragraphs, cl=clause
    cls=clauses, sch=schedule, reg=regulation, ex|exh=exhibit, pt=part, tit=title, r=rule
    fl|flr=floor, rt=route, rd=round, wk=week, tbl|tab=table, fn=footnote, ll=lines, dkt=docket
    doc=document, plat=platform, term=terminal, ph=phone, inv=invoice, b=born, d=died, blk=block
    opt=option, sc=scene, n=note, mk=mark, gr=grade, div=division, jct=junction, iss=issue
    rev=revision
    app=appendix
""")
_NUMBERED_WITHOUT_A_STOP = (
    "Apt|Ste|Fig|Vol|[Ee]xt|[Rr]m|Flr?|Ch|[Pp]ara|[Pp]g|Ep|Eq|Mk|Jct|Blk|Tel|pp"
)
CITATIONS = table("""
    R. Civ. P.=Rule of Civil Procedure, R. Crim. P.=Rule of Criminal Procedure
    R. App. P.=Rule of Appellate Procedure, R. Evid.=Rule of Evidence, Am. Compl.=Amended Complaint
    Pub. L.=Public Law
    S. Ct.=Supreme Court, L. Rev.=Law Review, L. Ed.=Lawyers' Edition, F. Supp.=F Supplement
    Fed. Reg.=Federal Register, et seq.=et seek, et al.=et al, op. cit.=op sit
    cert. denied=cert denied
    N.D.=Northern District of, S.D.=Southern District of, E.D.=Eastern District of
    W.D.=Western District of, C.D.=Central District of, M.D.=Middle District of
""")
_SUM = r"[$£€][\d,.]+k? "
_LOAN = r" (?:pa?y?ment|pmt|rate|bal|loan|interest|lender|escrow|insurance|of [$£€])"
_SENSES = {
    "est": [
        ("established", "", r" (?:in )?[12]\d{3}\b"),
        ("estimate", r"\b(?:consensus|analyst|analysts') ", r" (?:of|was|is|for)\b|[,)]"),
    ],
    "def": [("definitely", r"\b(?:i|is|its|will|we) ", ""), ("defendant", r"^|\b[a-z]+ |, ", "")],
    "mtg": [("mortgage", r"(?:fixed|year|yr|home|%) ", _LOAN)],
    "dep": [
        ("deposit", rf"{_SUM}|(?:direct|security|min\.?|minimum|mobile|cash) ", r" (?:of )?[$£€]"),
        ("departure", "", r" (?:time|gate|date|lounge|tax)"),
    ],
    "arr": [("arrival", "", r" (?:time|gate|date|hall)")],
    "chg": [("charge", rf"{_SUM}|(?:svc|service|finance|late)\.? ", r" (?:of )?[$£€]")],
    "exp": [
        ("expected", r"\b(?:is|are|was|now|as|than) ", r" (?:to|at|\d\d?:\d\d)\b"),
        ("experience", r"(?:years|yrs)\.?(?: of)? ", ""),
        ("expiry", "", " date"),
        ("expenses", r"(?:operating|travel) ", ""),
    ],
    "int": [("international", "", r" (?:flights?|calls?|terminal|transfers?|wire)")],
    "min": [("minutes", r"(?:few|several|ten|five) ", "")],
    "rev": [("revised", "", r" (?:ed|version|estimate|[A-Z])")],
    "w/w": [("week over week", r"(?:bps?|up [\d.]+%|down [\d.]+%|rose [\d.]+%|fell [\d.]+%) ", "")],
    "pl": [("please", "^", " [a-z]")],
}
"""An abbreviation has another sense after the first of these patterns, or before the second."""
_NUMBERED_THING = (
    r"\b(?i:account|routing|card|policy|order|case|phone|serial|ref|tracking|flight|invoice"
    r"|claim|your|the)\.? "
)
_WORDS_TOO = "eta", "ppt", "aq", "pax", "ie", "conf", "std", "pcm"
"""With a capital, each of these is a name or an initialism."""
_PLAINLY_SHORT = "mkt", "bal", "cust", "orig", "prev", "encl", "conc", "freq"
_PERIOD = r"(?:mo|wk|yr|hr|day|week|month|year)\b"
_TOKEN = (
    rf"(?<![\w/'.&-])([A-Za-z]++(?:(?!/{_PERIOD})[./';][A-Za-z]++){{0,2}}+)"
    rf"(?![\w&^]|/(?!{_PERIOD})|-[A-Z\d])(\.)?"
)


def is_known(word: str) -> bool:
    """Tell whether a full stop after this word may only mark it as shortened."""
    key = word.lower()
    cited = key in ("cert", "id", "seq", "cit")
    return cited or word in TITLES or word in AFTER_NAMES or key in ANYWHERE or key in WITH_A_STOP


def _cased_as(written: str, said: str) -> str:
    return said[0].upper() + said[1:] if written.istitle() else said


def _word(match: re.Match[str]) -> str | None:
    word, stop = match.groups()
    if word in AFTER_NAMES:
        return AFTER_NAMES[word]
    if (key := word.lower()) not in ANYWHERE and not (
        key in WITH_A_STOP and (stop or key in _PLAINLY_SHORT)
    ):
        return None
    if word.isupper() and word.isalpha() and (len(word) < 4 or dictionary.phones(key)):
        return None
    if (key in _WORDS_TOO and word != key) or _is_a_unit(match, key):
        return None
    if key in ANYWHERE:
        return _cased_as(word, _other_sense(match, key) or ANYWHERE[key])
    if not precedes(match, r"[,;:)]| ?[\w$£€#(\u00a7]") and dictionary.has(key):
        return None
    return _cased_as(word, _other_sense(match, key) or WITH_A_STOP[key])


def _other_sense(match: re.Match[str], key: str) -> str | None:
    for sense, earlier, later in _SENSES.get(key, ()):
        if (earlier and follows(match, earlier)) or (later and precedes(match, later)):
            return sense
    return None


def _is_a_unit(match: re.Match[str], key: str) -> bool:
    units = r"[ap]\.m|min|mins|secs?|hrs?|yrs?|wks?|mos?|mths?|tb?sp|lbs|yds|pts|ct|pct|ppt"
    return bool(re.fullmatch(units, key)) and follows(match, r"\d[ -]?")


def _numbered(match: re.Match[str]) -> str | None:
    key = match[1].lower()
    if len(key) == 1 and (match[1] != key or follows(match, r"\d ?")):
        return None  # This is an initial, or a unit.
    if key in ("sec", "secs", "pt", "tab", "fl") and follows(match, r"\d ?"):
        return None
    if key in "bd" and not precedes(match, r"\d{3,4}\b"):
        return None
    return NUMBERED[key] + " "


def _citation(match: re.Match[str]) -> str | None:
    district = match[0].endswith("D.")
    if district and not (precedes(match, r" [A-Z][a-z]{1,4}\.") and follows(match, r"\(|the ")):
        return None
    return CITATIONS[match[0]]


TITLE_RULES: list[tuple[str, Rewrite]] = [
    (
        rf"\b({either(TITLES)})\b(?:\.|(?<!Gen|Rep|Col|Sec|Sen|Hon|Det|Dir))"
        r"(?= [A-Z\U000f0000-\U000ffffd])(?! [A-Z]\d)(?<!Adj\.(?= [A-Z]{3}))",
        lambda match: TITLES[match[1]],
    ),
    (r"\b(DR|MR|MRS)\.(?= [A-Z])", lambda match: TITLES[match[1].title()]),
    (r"\b(Mr|Mrs|Dr)\b\.?(?= (?:and|&) M| (?:de|van|von|al)\b)", lambda match: TITLES[match[1]]),
]
DOTTED_RULES: list[tuple[str, Rewrite]] = [
    (rf"\b(?:{either(CITATIONS)})", _citation),
    (
        rf"(?i)(?<![\w.'/])({either(NUMBERED)})\."
        rf"(?: ?(?=[#(+]?\d)| (?=(?-i:[A-Z]{{1,3}}-?\d|[IVX]{{2,5}}\b|[A-Z]\b(?!'))(?<!no\. )))",
        _numbered,
    ),
    (r"\b([Nn]os?)\. (?=[A-Z]{1,4}-?\d)", _numbered),
    (r"\b([Cc]o)\.(?= Ltd|,)|\bCo\.", "Company"),
    (
        r"(?<=[a-z] )[Nn]o\.(?= [a-z]|:)",
        lambda m: "number" if follows(m, _NUMBERED_THING) else None,
    ),
    (r"\b[Ii]d\.(?= at \d)", "id"),
    (r"(?<=[a-z], )(C\.)?J\.(?=[,)]| [a-z])", lambda match: "Chief " * bool(match[1]) + "Justice"),
]
RULES: list[tuple[str, Rewrite]] = [
    (rf"\b({_NUMBERED_WITHOUT_A_STOP}|(?<=\w )No) (?=#?\d)(?<!\d pp )", _numbered),
    (_TOKEN, _word),
    (
        r"(?<=[a-z]-)(?:yr|hr|wk)s?\b|(?<=\d(?:st|nd|rd|th) )min\b",
        lambda m: ANYWHERE.get(m[0], "minute"),
    ),
    (r"(?<=[\w.] )v\.?(?= [A-Z])|\b(?:[Vv]s|VS(?! Code)|v/s)\b\.?", "versus"),
]
