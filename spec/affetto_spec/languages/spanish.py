"""Spanish, as spoken in Spain."""

from affetto_spec.languages._declaration import Language, Wording, word_set

# fmt: off
_WORDING = Wording(
    signs={
        ",": "coma", ".": "punto", "-": "guion", "\u2212": "menos", "+": "más", "/": "barra",
        "_": "guion bajo", "@": "arroba", "&": "y", "=": "igual a", "\u00d7": "por",
        "÷": "entre", "±": "más o menos", "<": "menos de", ">": "más de", "≤": "como máximo",
        "≥": "como mínimo", "~": "aproximadamente", "#": "número", ":": "dos puntos",
        "^": "elevado a",
    },
    to="a",
    to_after={"del": "al", "entre": "y"},
    over="barra",
    times="veces",
    of=("de ", "de "),
    conjunction="y",
    cents={"EUR": ("céntimo", "céntimos"), "GBP": ("penique", "peniques"),
           "": ("centavo", "centavos")},
    before_cents="con",
    scales={"k": 3, "K": 3, "M": 6, "mill.": 6},
    fractions={2: ("medio", "medios"), 3: ("tercio", "tercios")},
    half=("medio", "media"),
    half_alone=("medio", "media"),
    before_minutes="y",
    clock_says_hours=False,
    day_parts={0: "de la noche", 1: "de la mañana", 12: "de la tarde", 20: "de la noche"},
    first_of_month=False,
    before_dates="el|del|al|día|fecha",
    before_clocks="las?",
    before_codes="tel|tfno|tlf|ll[aá]m|móvil|celular|whatsapp|fax|marque|número|código|cuenta",
    before_ordinals="el|del|al|su",
    ordinal_marks={
        "masculine": r"\.?[º°]|[rdtmvn]o", "feminine": r"\.?ª|[rdtmvn]a|era",
        "masculine-adjective": r"\.?er",
    },
    roman_marks=r"\.?[ºª]",
    before_romans="siglos?|capítulo|tomo|volumen|título|acto|parte|fase",
    last_roman_ordinal=10,
    feminine=(
        r"(?!(día|mapa|planeta|tranvía|\w*(ble|gra|ste|io|cli|nto)ma|tema)s?$)"
        r"\w+(as?|[cs]i[oó]n(es)?|[dt]ad(es)?|tud(es)?)|ve(z|ces)|(mujer|flor|red|ley|señal)(es)?"
        r"|(noche|tarde|calle|parte|clase|llave|fase|serie|torre|nave|foto|moto|mano|madre)s?"
        r"|raz(ón|ones)|regi(ón|ones)|reuni(ón|ones)|imagen|imágenes|isabel"
    ),
    feminine_articles="la|las|unas",
    plural="s",
    small_words=word_set(
        "a al ante como con contra cuando de del desde e el en entre era es está fue ha había han "
        "hasta hay la las le les lo los más menos mi mientras no o para pero por que se según será "
        "si sin sobre son su sus tras u un una y ya"
    ),
    titles={
        "Sr.": "señor", "Sra.": "señora", "Srta.": "señorita", "Sres.": "señores",
        "Sras.": "señoras", "Dr.": "doctor", "Dra.": "doctora", "D.": "don", "Dña.": "doña",
        "D.ª": "doña", "Prof.": "profesor", "Profa.": "profesora", "Lic.": "licenciado",
        "Ing.": "ingeniero", "Arq.": "arquitecto", "Gral.": "general", "Sto.": "santo",
        "Sta.": "santa", "Av.": "avenida", "Avda.": "avenida", "C/": "calle", "Pza.": "plaza",
        "P.º": "paseo", "Ctra.": "carretera", "Excmo.": "excelentísimo", "Excma.": "excelentísima",
        "M.ª": "María", "Fdo.": "firmado", "vs.": "contra", "p. ej.": "por ejemplo",
    },
    labels={
        "n.º": "número", "nº": "número", "n°": "número", "n.°": "número", "No.": "número",
        "núm.": "número", "p.": "página", "pp.": "páginas", "art.": "artículo",
        "arts.": "artículos", "cap.": "capítulo", "vol.": "volumen", "fig.": "figura",
        "ext.": "extensión", "ref.": "referencia", "s.": "siglo", "C. P.": "código postal",
        "km": "kilómetro", "hab.": "habitación",
    },
    abbreviations={
        "etc.": "etcétera", "Ud.": "usted", "Uds.": "ustedes", "Vd.": "usted", "Vds.": "ustedes",
        "EE. UU.": "Estados Unidos", "EEUU": "Estados Unidos", "RR. HH.": "recursos humanos",
        "JJ. OO.": "Juegos Olímpicos", "CC. AA.": "comunidades autónomas", "S. A.": "ese a",
        "S. L.": "ese ele", "Cía.": "compañía", "aprox.": "aproximadamente", "pág.": "página",
        "págs.": "páginas", "tel.": "teléfono", "tfno.": "teléfono", "tlf.": "teléfono",
        "dpto.": "departamento", "depto.": "departamento", "dcha.": "derecha", "izq.": "izquierda",
        "izda.": "izquierda", "máx.": "máximo", "mín.": "mínimo", "atte.": "atentamente",
        "admón.": "administración", "Ayto.": "ayuntamiento", "ej.": "ejemplo", "hab.": "habitantes",
        "s/n": "sin número", "y/o": "y o", "P. D.": "posdata", "a. C.": "antes de Cristo",
        "d. C.": "después de Cristo", "USB": "u ese be", "UE": "Unión Europea",
    },
    units={"gr": "gram", "hs": "hour", "hrs": "hour", "seg": "second", "cc": "cubic-centimeter"},
    letters={"y": "i griega"},
)
# fmt: on

LANGUAGE = Language(
    code="es",
    name="Spanish",
    tag="es-ES",
    espeak_voice="es",
    asks_what=(
        "((y|pero|entonces|pues) )?((a|de|en|con|por|para|desde|hasta|hacia|sobre) )?"
        "(qué|quién(es)?|cuál(es)?|cómo|(a)?dónde|cuándo|cuánt[oa]s?|cuán)"
    ),
    code_notice="Bloque de código.",
    own_words=word_set("los las muy pero hay usted también qué cuando ella ellos esto eso fue"),
    wording=_WORDING,
)
