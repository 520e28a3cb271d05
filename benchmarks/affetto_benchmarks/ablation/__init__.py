"""This measures what each mechanism and rule of the converters adds, by switching it off."""
