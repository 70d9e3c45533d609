"""Works out what adding some files would do to a study, before anything is written."""
