"""Written forms in any language that has a `Wording`. The rest of their words are CLDR's."""
