"""French, as spoken in France."""

from affetto_spec.languages._declaration import Language, Wording, word_set

# fmt: off
_WORDING = Wording(
    signs={
        ",": "virgule", ".": "point", "-": "tiret", "\u2212": "moins", "+": "plus", "/": "slash",
        "_": "tiret bas", "@": "arobase", "&": "et", "=": "égale", "\u00d7": "fois",
        "÷": "divisé par", "±": "plus ou moins", "<": "moins de", ">": "plus de", "≤": "au plus",
        "≥": "au moins", "~": "environ", "#": "numéro", ":": "deux points", "§": "paragraphe",
        "^": "puissance",
    },
    to="à",
    to_after={"du": "au", "entre": "et"},
    over="sur",
    times="fois",
    of=("de ", "d'"),
    conjunction="et",
    cents={"GBP": ("penny", "pence"), "": ("centime", "centimes")},
    before_cents="et",
    scales={"k": 3, "K": 3, "M": 6, "Md": 9, "Mds": 9, "Mrd": 9},
    fractions={2: ("demi", "demis"), 3: ("tiers", "tiers"), 4: ("quart", "quarts")},
    half=("demi", "demie"),
    half_alone=("un demi", "une demi"),
    before_minutes="",
    clock_says_hours=True,
    day_parts={0: "du matin", 12: "de l'après-midi", 18: "du soir"},
    first_of_month=True,
    before_dates="le|du|au|date",
    before_clocks="(?!)",
    before_codes="t[eé]l|appel|portable|fax|compos|numéro|code|compte|sire[nt]",
    before_ordinals="(?!)",
    ordinal_marks={"masculine": "ers?|i?[eè]mes?|es?", "feminine": "[eè]?res?"},
    roman_marks="er|re|[eè]me|e",
    before_romans="chapitre|tome|volume|titre|acte|livre|partie|phase",
    last_roman_ordinal=1,
    feminine=(
        r"(\w+([st]ion|[ae]nce|ette|elle|ure|ée|ité|ine|ie|ière|ade|ise|esse|onne|euse)(?<!musée)"
        r"|seconde|minute|nuit|fois|page|place|chambre|pièce|femme|fille|livre|tasse|table|boîte"
        r"|bouteille|carte|ligne|classe|salle|ville|maison|part|tranche|dose|offre|étoile|commande"
        r"|gousse|cuillère|pomme|tomate|lettre|note|porte|rue|route|photo|image|équipe|école|étape"
        r"|réponse|erreur|plage|goutte|victime|élisabeth)s?"
    ),
    feminine_articles="la",
    plural="[sx]",
    small_words=word_set(
        "a à après au aux avant avec ce contre dans de des du elle en est et il ils la le les mais "
        "ne on ont ou par plus pour puis que qui sans se sera sont sous sur un une vers"
    ),
    titles={
        "M.": "monsieur", "MM.": "messieurs", "Mr.": "monsieur", "Mme.": "madame",
        "Mmes.": "mesdames", "Mlle.": "mademoiselle", "Dr.": "docteur", "Pr.": "professeur",
        "Mgr.": "monseigneur", "St.": "saint", "Ste.": "sainte", "cf.": "voir", "vs.": "contre",
        "p. ex.": "par exemple", "c.-à-d.": "c'est-à-dire", "av.": "avenue", "bd.": "boulevard",
    },
    labels={
        "n°": "numéro", "nº": "numéro", "no": "numéro", "p.": "page", "pp.": "pages",
        "art.": "article", "chap.": "chapitre", "vol.": "volume", "fig.": "figure", "t.": "tome",
        "réf.": "référence", "al.": "alinéa", "BP": "boîte postale",
    },
    abbreviations={
        "etc.": "et cetera", "env.": "environ", "tél.": "téléphone",
        "bd": "boulevard", "pl.": "place", "appt": "appartement", "bât.": "bâtiment",
        "Cie": "compagnie", "Sté": "société", "S. A.": "esse a", "max.": "maximum",
        "hab.": "habitants", "ex.": "exemple", "éd.": "édition", "arr.": "arrondissement",
        "RDV": "rendez-vous", "rdv": "rendez-vous", "SVP": "s'il vous plaît",
        "svp": "s'il vous plaît", "s. v. p.": "s'il vous plaît", "stp": "s'il te plaît",
        "P.-S.": "post-scriptum", "N. B.": "nota bene", "et/ou": "et ou", "HT": "hors taxes",
        "av. J.-C.": "avant Jésus-Christ", "apr. J.-C.": "après Jésus-Christ",
        "ap. J.-C.": "après Jésus-Christ", "É.-U.": "États-Unis", "UE": "Union européenne",
        "2nd": "second", "2nde": "seconde", "2de": "seconde", "c. à s.": "cuillères à soupe",
        "c. à c.": "cuillères à café", "24h/24": "24 heures sur 24", "24 h/24": "24 heures sur 24",
        "7j/7": "7 jours sur 7", "7 j/7": "7 jours sur 7",
    },
    units={"mn": "minute", "gr": "gram", "sec": "second", "j": "day", "Ko": "kilobyte"},
    letters={"y": "i grec"},
    number_fixes=(("(?<=quatre-vingt)-et|(?<=cent)-et|(?<=mille)-et", ""), ("-et-", " et ")),
)
# fmt: on

LANGUAGE = Language(
    code="fr",
    name="French",
    tag="fr-FR",
    espeak_voice="fr",
    asks_what=(
        "((et|mais|alors|donc) )?((à|de|en|avec|pour|par|depuis|dans|sur|chez) |d'|jusqu'(à )?)?"
        "(qu[ei]?|quoi|où|quand|comment|combien|pourquoi|(le|la|les|au|du)?quel(le)?s?)"
    ),
    code_notice="Bloc de code.",
    own_words=word_set("est c'est vous nous une dans avec pas sont aux cette elle j'ai très"),
    wording=_WORDING,
)
