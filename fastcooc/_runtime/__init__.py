"""What everything else stands on: threads, progress, argument checks and storage."""
