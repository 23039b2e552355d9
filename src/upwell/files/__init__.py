"""Any table in, any table out, as people save them."""
