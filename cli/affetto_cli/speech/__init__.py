"""What `affetto say` takes: its options, and tables of them."""
