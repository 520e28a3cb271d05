"""The languages. Each module here declares one as `LANGUAGE`."""

import importlib
import pkgutil
import re

from affetto_spec.languages._declaration import Language, Wording, word_set

__all__ = ["LANGUAGES", "Language", "Wording", "code_of", "language_of", "word_set"]

_MODULES = [f"{__name__}.{m.name}" for m in pkgutil.iter_modules(__path__) if m.name[0] != "_"]
_DECLARED: list[Language] = [importlib.import_module(name).LANGUAGE for name in _MODULES]

LANGUAGES = {language.code: language for language in sorted(_DECLARED, key=lambda x: x.code)}
_CODES = {language.name.lower(): code for code, language in LANGUAGES.items()}


def code_of(tag: str) -> str:
    """Return the language of a tag such as pt-BR, of an espeak-ng voice, or of an English name."""
    first = re.split("[-_]", tag.strip())[0].lower()
    return _CODES.get(first, first)


def language_of(code: str) -> Language:
    """A corpus or a Piper voice may be in a language with no module. espeak-ng reads it unaided."""
    return LANGUAGES.get(code) or Language(code, code, code, code, asks_what="(?!)")
