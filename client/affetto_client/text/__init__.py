"""The structure of a text is found here, for the server and for text that is sent in parts."""
