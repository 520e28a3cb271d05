"""The languages. Each module here declares one as `LANGUAGE`."""

import importlib
import pkgutil

from affetto_frontend.text.language import Language

_MODULES = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
_DECLARED: list[Language] = [importlib.import_module(name).LANGUAGE for name in _MODULES]

LANGUAGES = {language.code: language for language in sorted(_DECLARED, key=lambda x: x.code)}


def espeak_voice(code: str) -> str:
    """A corpus may be in a language that has no module, which espeak-ng then reads unaided."""
    return LANGUAGES[code].espeak_voice if code in LANGUAGES else code


def language_of(code: str) -> Language:
    return LANGUAGES.get(code) or Language(code, code, code, asks_what="(?!)")
