/*
 * moves.h
 *	  What archiving, compaction and restoring have in common.
 */
#ifndef ZONED_MOVES_H
#define ZONED_MOVES_H

#include "catalog/table.h"
#include "write/archive_writer.h"
#include "write/digest.h"

/* These fail if the table's rows cannot be moved at all, or not by this transaction now. */
extern void check_can_be_moved(Relation relation, const char *command);
extern void check_may_move(Relation relation, const char *command);

/* Has this transaction yet to fire a trigger that will look for a row by its ctid? */
extern bool has_pending_triggers(Relation relation);

/* How much a move may ask of others, if it finds the table busy again and again. */
typedef enum Urgency
{
	REQUESTED_MOVE, /* in the end it queues for longer */
	ROUTINE_MOVE,	/* it never does */
	OPTIONAL_MOVE	/* and it soon fails, with ERRCODE_LOCK_NOT_AVAILABLE */
} Urgency;

/*
 * Locks each table in its mode, and gives way rather than hold others up for long: see
 * move_locks.c.  The tables must be locked against DDL already.
 */
extern void lock_politely(List *tables, List *modes, Urgency urgency);

/* Locks everyone out without queueing.  Fails like an optional move, but sooner. */
extern void lock_when_free(Oid table);

/*
 * Puts new files in a table whose writers are locked out.  index_new_files() must have seen them.
 */
extern void publish_files(Relation relation, ArchiveWriter *writer);

/* Says what has become of the row that a new one is a copy of. */
typedef enum Original
{
	ORIGINAL_MOVED,
	ORIGINAL_GONE,	/* it has been deleted or updated since it was copied */
	ORIGINAL_RECENT /* it has moved, but some snapshots are too old to see it */
} Original;

/*
 * Asks that for each row of a finished writer's files, and marks the rows.  Returns those not gone.
 */
extern uint64 settle_rows(ArchiveWriter *writer, List *files,
						  Original (*ask)(void *arg, uint64 origin), void *arg);

#endif
