"""The attributes that records can give a business. Each is a column of `od_businesses`."""

# Name to SQL type. Fold, search, edit and export all read this, so a new attribute is one entry
# here and one column in a migration.
BUSINESS_ATTRIBUTES: dict[str, str] = {
    "name": "text",
    "website": "text",
    "website_raw": "text",
    "description": "text",
    "address": "text",
    "city": "text",
    "state": "text",
    "country": "text",
    "phone": "text",
    "type": "text",
}

ENTITY_TYPES = ("company", "brand", "product", "location")
