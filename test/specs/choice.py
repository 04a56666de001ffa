"""Which specs are run, and what must be said otherwise of archived rows."""

# Patterns for the names, by topic.
SPECS = {
    "row locks": "aborted-keyrevoke delete-abort-savept* freeze-the-dead lock-* multixact-*"
    " nowait* propagate-lock-delete skip-locked* tuplelock-* update-locked-tuple",
    "rechecks": "eval-plan-qual* merge-* partition-key-update-*",
    "upserts": "insert-conflict-*",
    "foreign keys": "fk-* referential-integrity ri-trigger",
    "serializable": "classroom-scheduling multiple-row-versions partial-index predicate-lock-*"
    " project-manager read-only-anomaly* read-write-unique* receipt-report serializable-parallel*"
    " simple-write-skew temporal-range-integrity total-cash two-ids update-conflict-out"
    " index-only-scan",
    "indexes": "drop-index-concurrently-1 multiple-cic reindex-concurrently",
}

# The specs name the first row, and the version that their first update makes of it.
CTIDS = {"'(0,1)'": "'(2147483648,1)'", "'(0,3)'": "'(0,2)'"}
