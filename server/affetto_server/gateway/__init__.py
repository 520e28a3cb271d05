"""The HTTP gateway: a thin client of the public models, with the page that tries them."""
