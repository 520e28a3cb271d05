"""Portuguese, as spoken in Brazil."""

from affetto_spec.languages._declaration import Language, Wording, word_set

# fmt: off
_WORDING = Wording(
    signs={
        ",": "vírgula", ".": "ponto", "-": "hífen", "\u2212": "menos", "+": "mais", "/": "barra",
        "_": "sublinhado", "@": "arroba", "&": "e", "=": "igual a", "\u00d7": "por",
        "÷": "dividido por", "±": "mais ou menos", "<": "menos de", ">": "mais de",
        "≤": "no máximo", "≥": "no mínimo", "~": "cerca de", "#": "número", ":": "dois pontos",
        "^": "elevado a",
    },
    to="a",
    to_after={"do": "ao", "das": "às", "entre": "e"},
    over="barra",
    times="vezes",
    of=("de ", "de "),
    conjunction="e",
    cents={"GBP": ("pêni", "pence"), "": ("centavo", "centavos")},
    before_cents="e",
    scales={"k": 3, "K": 3, "M": 6, "mi": 6, "bi": 9, "tri": 12},
    fractions={2: ("meio", "meios"), 3: ("terço", "terços")},
    half=("meio", "meia"),
    half_alone=("meio", "meia"),
    before_minutes="e",
    clock_says_hours=True,
    day_parts={0: "da noite", 1: "da manhã", 12: "da tarde", 19: "da noite"},
    first_of_month=True,
    before_dates="dia|em|até|desde|data",
    before_clocks="às|das",
    before_codes="tel|lig[ua]|celular|whatsapp|fax|disque|número|código|conta|cpf|rg",
    before_ordinals="o|no|do|ao|pelo|seu|meu",
    ordinal_marks={"masculine": r"\.?[º°]", "feminine": r"\.?ª"},
    roman_marks=r"\.?[ºª]",
    before_romans="séculos?|capítulo|tomo|volume|título|ato|parte|fase|inciso",
    last_roman_ordinal=10,
    feminine=(
        r"(?!(dia|mapa|planeta|\w*(ble|gra|ste|io|cli|nto)ma|grama|tema)s?$|coraç)"
        r"\w+(as?|[çs](ão|ões)|dades?|ge(m|ns))|(vez|mulher|flor|colher|cor)(es)?"
        r"|(noite|tarde|parte|classe|chave|fase|série|torre|dose|foto|moto|mão|mãe|lei|rede|equipe"
        r"|suíte|árvore|ponte)s?|reuni(ão|ões)|quest(ão|ões)|isabel|elizabeth"
    ),
    feminine_articles="à|às|as|das|nas|pelas|umas",
    plural="s",
    small_words=word_set(
        "a à ao aos após as às até com como contra da das de do dos e é em entre era está foi há "
        "já mais mas menos na nas não no nos o os ou para pela pelo por pra que se sem será são "
        "sobre um uma"
    ),
    titles={
        "Sr.": "senhor", "Sra.": "senhora", "Srta.": "senhorita", "Srs.": "senhores",
        "Dr.": "doutor", "Dra.": "doutora", "Prof.": "professor", "Profa.": "professora",
        "Prof.ª": "professora", "Profª": "professora", "Eng.": "engenheiro", "Pe.": "padre",
        "Sto.": "santo", "Sta.": "santa", "Exmo.": "excelentíssimo", "Exma.": "excelentíssima",
        "Gen.": "general", "Cel.": "coronel", "Dep.": "deputado", "Gov.": "governador",
        "Pres.": "presidente", "Av.": "avenida", "R.": "rua", "Al.": "alameda", "Pça.": "praça",
        "Rod.": "rodovia", "vs.": "versus", "p. ex.": "por exemplo", "D. Pedro": "dom Pedro",
        "D. João": "dom João", "D.": "dona",
    },
    labels={
        "n.º": "número", "nº": "número", "n°": "número", "n.": "número", "núm.": "número",
        "p.": "página", "pp.": "páginas", "art.": "artigo", "arts.": "artigos", "cap.": "capítulo",
        "vol.": "volume", "fig.": "figura", "ap.": "apartamento", "apt.": "apartamento",
        "bl.": "bloco", "ref.": "referência", "cel.": "celular", "km": "quilômetro",
    },
    abbreviations={
        "etc.": "etcétera", "aprox.": "aproximadamente", "pág.": "página", "págs.": "páginas",
        "tel.": "telefone", "apto.": "apartamento", "Ltda.": "limitada", "S. A.": "esse a",
        "S/A": "esse a", "Cia.": "companhia", "depto.": "departamento", "máx.": "máximo",
        "mín.": "mínimo", "obs.": "observação", "ex.": "exemplo", "séc.": "século",
        "hab.": "habitantes", "att.": "atenciosamente", "V. Exa.": "vossa excelência",
        "V. Sa.": "vossa senhoria", "s/n": "sem número", "e/ou": "e ou", "vc": "você",
        "EUA": "Estados Unidos", "a. C.": "antes de Cristo", "d. C.": "depois de Cristo",
    },
    units={"gr": "gram", "hs": "hour", "hrs": "hour", "seg": "second"},
    letters={"e": "é", "o": "ó", "a": "á"},
)
# fmt: on

LANGUAGE = Language(
    code="pt",
    name="Portuguese",
    tag="pt-BR",
    espeak_voice="pt-br",
    asks_what=(
        "((e|mas|então) )?((a|de|em|com|por|para|pra|desde|até|há|sobre) )?"
        "((o |do |no )?qu[eê]|quem|qua(l|is)|como|a?onde|quando|quant[oa]s?|quão|cadê)"
    ),
    code_notice="Bloco de código.",
    own_words=word_set("não você uma são muito isso ele ela também foi já eu com"),
    wording=_WORDING,
)
