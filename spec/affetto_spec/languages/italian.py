"""Italian."""

from affetto_spec.languages._declaration import Language, Wording, word_set

# fmt: off
_WORDING = Wording(
    signs={
        ",": "virgola", ".": "punto", "-": "trattino", "\u2212": "meno", "+": "più", "/": "barra",
        "_": "trattino basso", "@": "chiocciola", "&": "e", "=": "uguale a", "\u00d7": "per",
        "÷": "diviso", "±": "più o meno", "<": "meno di", ">": "più di", "≤": "al massimo",
        "≥": "almeno", "~": "circa", "#": "numero", ":": "due punti",
        "^": "elevato a",
    },
    to="a",
    to_after={"del": "al", "dal": "al", "dalle": "alle", "tra": "e", "fra": "e"},
    over="barra",
    times="volte",
    of=("di ", "di "),
    conjunction="e",
    cents={"GBP": ("penny", "pence"), "": ("centesimo", "centesimi")},
    before_cents="e",
    scales={"k": 3, "K": 3, "M": 6, "mln": 6, "Mln": 6, "mld": 9, "Mld": 9},
    fractions={2: ("mezzo", "mezzi")},
    half=("mezzo", "mezza"),
    half_alone=("mezzo", "mezza"),
    before_minutes="e",
    clock_says_hours=False,
    day_parts={0: "di notte", 4: "del mattino", 12: "del pomeriggio", 18: "di sera"},
    first_of_month=True,
    before_dates="il|del|dal|al|l|dell|dall|all|giorno|data",
    before_clocks="ore|le|alle|dalle|delle",
    before_codes="tel|chiam|cell|fax|whatsapp|numero|codice|conto",
    before_ordinals="il|al|del|dal|nel|sul|l|all|dell|nell|un|suo|mio|loro|è|arrivat[oa]",
    ordinal_marks={"masculine": "[º°]", "feminine": r"ª|\^"},
    roman_marks="[º°ª]",
    before_romans="secolo|capitolo|tomo|volume|titolo|atto|canto|parte|fase",
    last_roman_ordinal=99,
    feminine=(
        r"(?!(problema|programma|sistema|tema|clima|pianeta|papa|mila)$)\w+(a|[sz]ione|tà|trice)"
        r"|notte|parte|classe|chiave|nave|torre|fase|serie|dose|foto|moto|auto|mano|ore"
    ),
    feminine_articles="la|le|alla|alle|dalla|dalle|della|delle|nella",
    plural="(?!)",
    small_words=word_set(
        "a ad al alla che con da dal dalla del della di e è ed era fra ha il in la le ma mi nel "
        "nella non o per senza si sono su sul sulla tra un una"
    ),
    titles={
        "Sig.": "signor", "Sig.ra": "signora", "Sig.na": "signorina", "Sigg.": "signori",
        "Dott.": "dottor", "Dott.ssa": "dottoressa", "Dr.": "dottor", "Dr.ssa": "dottoressa",
        "Prof.": "professor", "Prof.ssa": "professoressa", "Ing.": "ingegner", "Avv.": "avvocato",
        "Arch.": "architetto", "Geom.": "geometra", "Rag.": "ragionier", "On.": "onorevole",
        "Sen.": "senatore", "Mons.": "monsignor", "Egr.": "egregio", "Gent.": "gentile",
        "Gent.mo": "gentilissimo", "Gent.ma": "gentilissima", "Spett.": "spettabile",
        "Spett.le": "spettabile", "S.": "san", "P.za": "piazza", "P.zza": "piazza",
        "V.le": "viale", "C.so": "corso", "F.lli": "fratelli", "cfr.": "confronta",
        "vs.": "contro", "p. es.": "per esempio", "es.": "esempio", "c/o": "presso",
    },
    labels={
        "n.": "numero", "n°": "numero", "nº": "numero", "nr.": "numero", "num.": "numero",
        "p.": "pagina", "pp.": "pagine", "art.": "articolo", "artt.": "articoli",
        "cap.": "capitolo", "vol.": "volume", "fig.": "figura", "tab.": "tabella",
        "par.": "paragrafo", "int.": "interno", "rif.": "riferimento", "sec.": "secolo",
    },
    abbreviations={
        "ecc.": "eccetera", "etc.": "eccetera", "ca.": "circa", "pag.": "pagina", "pagg.": "pagine",
        "tel.": "telefono", "cell.": "cellulare", "S.p.A.": "esse pi a", "S.r.l.": "esse erre elle",
        "max.": "massimo", "ab.": "abitanti", "prov.": "provincia", "c.a.": "corrente anno",
        "c/c": "conto corrente", "e/o": "e o", "P. IVA": "partita IVA", "C.F.": "codice fiscale",
        "D.Lgs.": "decreto legislativo", "N.B.": "nota bene", "P.S.": "post scriptum",
        "q.b.": "quanto basta", "a.C.": "avanti Cristo", "d.C.": "dopo Cristo",
    },
    units={"gr": "gram", "sec": "second", "mq": "square-meter", "kmq": "square-kilometer",
           "mc": "cubic-meter", "gg": "day", "lt": "liter"},
    letters={},
    number_fixes=(("(?:(?<=mila|ille)|(?<=cento))(?=[a-z])(?!sim|tt)", " "),),
)
# fmt: on

LANGUAGE = Language(
    code="it",
    name="Italian",
    tag="it-IT",
    espeak_voice="it",
    asks_what=(
        "((e|ma|allora|quindi) )?((a|di|da|in|con|su|per|fra|tra|fino a) )?"
        "(chi|che|cosa?|come?|dove?|quando|perch[éè]|qual[ei]?|quant[oaie]?)"
    ),
    code_notice="Blocco di codice.",
    own_words=word_set("che è gli della sono questo questa anche più perché molto nel ho"),
    wording=_WORDING,
)
