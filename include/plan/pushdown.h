/*
 * pushdown.h
 *	  Paths that aggregate in the scan.
 */
#ifndef ZONED_PUSHDOWN_H
#define ZONED_PUSHDOWN_H

/* Installs the hook that adds them. */
extern void pushdown_init(void);

#endif
