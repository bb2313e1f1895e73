"""The operators, which ``firesteel.airflow`` exports."""
