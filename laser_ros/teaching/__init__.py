"""Teaching a site from one recording."""
