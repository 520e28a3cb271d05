import random
import re

import pytest

from affetto_client.text.splitter import Splitter
from affetto_frontend.text.reader import Script
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.languages import LANGUAGES

OTHERS = [code for code, language in LANGUAGES.items() if language.wording]
# fmt: off
READINGS = {
    "es": {
        "Llegará a las 3": "Llegará a las tres",
        "1.234,56 €": "mil doscientos treinta y cuatro euros con cincuenta y seis céntimos",
        "0,50 € y 2,5 M€": "cincuenta céntimos y dos coma cinco millones de euros",
        "el 01/05/2024": "el uno de mayo de dos mil veinticuatro",
        "a la 1:05 p. m.": "a la una y cinco de la tarde",
        "21 días, 21 personas y 200 casas": "veintiún días, veintiuna personas y doscientas casas",
        "200 mil personas": "doscientos mil personas",
        "el 1.er piso, la 2.ª vez": "el primer piso, la segunda vez",
        "-5 °C y 120 km/h": "menos cinco grados Celsius y ciento veinte kilómetros por hora",
        "del 15-20 %": "del quince al veinte por ciento",
        "el 5 ha ganado 3 ha de olivos": "el cinco ha ganado tres hectáreas de olivos",
        "2 CD del TOP 10": "dos CD del TOP diez",
        "Isabel II, siglo XX": "Isabel segunda, siglo veinte",
        "La Sra. Gil, p. ej., en EE. UU.": "La señora Gil, por ejemplo, en Estados Unidos",
        "Llame al 612 345 678": "Llame al seis uno dos, tres cuatro cinco, seis siete ocho",
        "ana.gil@correo.es": "ana punto gil arroba correo punto es",
        "1. El capítulo 1 trata de 1 gato": "uno, El capítulo uno trata de un gato",
        "½ kg, 1'5 m y 2,000 pesos": "medio kilogramo, uno coma cinco metros y dos mil pesos",
        "$5-10 o 3,50 euros": "cinco a diez dólares o tres euros con cincuenta céntimos",
        "versión 2.1.3": "versión dos punto uno punto tres",
    },
    "fr": {
        "1\u202f234,56\u00a0€": "mille deux cent trente-quatre euros et cinquante-six centimes",
        "le 1 mai à 21h01": "le premier mai à vingt et une heures une",
        "le 03/04": "le trois avril",
        "1,5 km et 2 000 000 €": "un virgule cinq kilomètre et deux millions d'euros",
        "Elle compte 2 102 650 habitants":
            "Elle compte deux millions cent deux mille six cent cinquante habitants",
        "la 1ʳᵉ fois, au XIXe siècle": "la première fois, au dix-neuvième siècle",
        "M. Roy, 12 av. Foch": "monsieur Roy, douze avenue Foch",
        "06 12 34 56 78": "zéro six, douze, trente-quatre, cinquante-six, soixante-dix-huit",
        "1m80": "un mètre quatre-vingts",
        "1/2 litre, 16 Go": "un demi litre, seize gigaoctets",
    },
    "it": {
        "l'8/12/2023 alle 14.30": "l'otto dicembre duemila ventitré alle quattordici e trenta",
        "al 3° piano con 30° fuori": "al terzo piano con trenta gradi fuori",
        "€ 28,05 e 3 mld €": "ventotto euro e cinque centesimi e tre miliardi di euro",
        "1 ora, 21 persone, 188 kg": "una ora, ventuno persone, centottantotto chilogrammi",
        "Chiama l'avv. Greco": "Chiama l'avvocato Greco",
        "1.500,00 euro nel '900": "mille cinquecento euro nel novecento",
        "Luigi XIV": "Luigi quattordicesimo",
    },
    "pt": {
        "R$ 2,5 bi e R$ 0,99": "dois vírgula cinco bilhões de reais e noventa e nove centavos",
        "em 01/05, às 2h30": "em primeiro de maio, às duas horas e trinta",
        "2 pessoas em 2 dias": "duas pessoas em dois dias",
        "1º/05/2024": "primeiro de maio de dois mil e vinte e quatro",
        "3 em cada 10": "três em cada dez",
        "CEP 01310-100": "CEP zero um três um zero, um zero zero",
        "A Dra. Lima, 12x de R$ 1": "A doutora Lima, doze vezes de um real",
    },
}
SAY_AS = {
    ("characters", "", "Y3"): "i griega, tres",
    ("cardinal", "", "-1.500"): "menos mil quinientos",
    ("ordinal", "", "3"): "tercero",
    ("fraction", "", "2/3"): "dos tercios",
    ("telephone", "", "+34 911"): "más treinta y cuatro, nueve uno uno",
    ("date", "mdy", "03/04/2020"): "cuatro de marzo de dos mil veinte",
    ("date", "my", "03/2020"): "marzo de dos mil veinte",
}
PIECES = (
    "0 1 2 21 00 007 1999 1.000 3,5 12345678901234567890 . , : / - + % € $ R$ º ª ° x h ( ) ² ^ "
    "km er e M mil XIV I Sr. av. n.º de la p. m. ene dic. ? ¿ @ www.a.es ٣"
)
# fmt: on


def sentences(text, code):
    return [" ".join(word.text for word in p.spoken) for p in Script(text, code).phrases]


@pytest.mark.parametrize(("code", "text"), [(c, text) for c in READINGS for text in READINGS[c]])
def test_a_written_form_is_read_in_its_language(code, text):
    assert sentences(text, code) == [READINGS[code][text] + "."]


@pytest.mark.parametrize(("kind", "order", "text"), SAY_AS)
def test_say_as_follows_the_language(kind, order, text):
    ssml = f'<speak><say-as interpret-as="{kind}" format="{order}">{text}</say-as></speak>'
    assert sentences(ssml, "es") == [SAY_AS[kind, order, text] + "."]


@pytest.mark.parametrize(
    ("code", "text", "count"),
    [
        ("es", "Vino J. R. Gil, etc. ¿Y tú? —preguntó. Ver pág. 4 y art. 5. Fin.", 4),
        ("fr", "« Tu viens ? » dit M. Roy. C'était en 52 av. J.-C. Puis rien.", 3),
        ("it", "Il dott. Neri e il sig. Bo sono qui. Parla l'on. Russo oggi.", 2),
        ("pt", "O Sr. Lima mora na av. Brasil. Tem 3 filhos. Não?", 3),
    ],
)
def test_text_in_fragments_has_the_sentences_of_the_whole(code, text, count):
    splitter = Splitter(code)
    parts = [part for character in text for part in splitter.push(character)]
    streamed = [s for part in (*parts, *splitter.flush()) for s in sentences(part.text, code)]
    assert streamed == sentences(text, code)
    assert len(streamed) == count


@pytest.mark.parametrize("code", OTHERS)
def test_any_jumble_of_forms_leaves_no_digit_and_loses_no_word(code):
    draw = random.Random(code)
    for _ in range(400):
        jumble = "".join(draw.choice(PIECES.split()) + draw.choice(["", " "]) for _ in range(8))
        said = " ".join(sentences(f"gato {jumble} tigre", code))
        assert re.fullmatch(r"gato\D*tigre\.", said), jumble


@pytest.mark.parametrize("code", OTHERS)
def test_a_number_of_any_length_is_read_or_refused(code):
    for text in ("9" * 5000 + " €", "1," + "9" * 5000 + " km", "1 " * 4000, "1." * 4000):
        try:
            assert sentences(text, code)
        except InvalidArgumentError as error:
            assert "limit" in str(error)  # noqa: PT017
