"""A contract's types, keys, tiers and TTL policies: loaded, validated, sized and encoded."""
