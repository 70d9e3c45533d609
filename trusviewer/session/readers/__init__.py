"""Several readers of one study: naming, comparing and adjudicating them."""
