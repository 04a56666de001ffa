/*
 * late_snapshots.h
 *	  Gives a new snapshot to a statement that has waited for a move.
 */
#ifndef ZONED_LATE_SNAPSHOTS_H
#define ZONED_LATE_SNAPSHOTS_H

extern void late_snapshots_init(void);

#endif
