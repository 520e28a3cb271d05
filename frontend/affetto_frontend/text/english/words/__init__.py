"""Words that are not said as they are spelt: abbreviations, capitals, shorthand and noises."""
