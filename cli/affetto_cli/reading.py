"""`affetto read`."""

import json
from argparse import Namespace
from typing import Any

from affetto_cli.inputs import read_lexicon, whole_text
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.languages import LANGUAGES, code_of


def read(arguments: Namespace) -> None:
    """Show how text will be read, with no server."""
    from affetto_frontend.text.languages.casting import Cast
    from affetto_frontend.text.lexicon import Lexicon
    from affetto_frontend.text.preview import preview
    from affetto_models.catalogue import default_inventory

    inventory = default_inventory()
    own, others = code_of(inventory["espeak_voice"]), inventory.get("languages", {})
    languages = {voice: others.get(voice, own) for voice in inventory["voices"]}
    named = code_of(arguments.language or "")
    # A language's rules can be tried before a voice has been trained in it.
    unvoiced = {"": named} if named in LANGUAGES.keys() - languages.values() else {}
    cast = Cast("Affetto", languages | unvoiced)
    lexicon = Lexicon(read_lexicon(arguments.lexicon) if arguments.lexicon else {})
    whole = whole_text(arguments.text)
    lines = whole.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    for text in lines if arguments.lines else [whole]:
        result: dict[str, Any]
        try:
            voice = inventory["espeak_voice"], inventory["phoneme_ids"]
            result = {
                "sentences": list(
                    preview(text, *voice, lexicon, cast, arguments.language, bool(unvoiced))
                )
            }
        except InvalidArgumentError as error:
            if not arguments.lines:
                raise
            result = {"error": str(error)}
        print(json.dumps(result, ensure_ascii=False) if arguments.json else _shown(result))


def _shown(result: dict[str, Any]) -> str:
    if "error" in result:
        return f"error: {result['error']}"
    return "\n".join(f"{s['words']}\n    {s['phonemes']}" for s in result["sentences"])
