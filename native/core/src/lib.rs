//! The logic of firesteel.
