"""Urban fabric from imagery: chips, their embeddings, and the types that follow from those."""
