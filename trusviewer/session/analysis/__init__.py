"""The Analyse workspace without Qt: its state, charts, pictures and exports."""
