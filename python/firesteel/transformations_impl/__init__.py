"""The functions that ``firesteel.transformations`` exports."""
