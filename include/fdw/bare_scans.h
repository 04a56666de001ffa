/*
 * bare_scans.h
 *	  Refuses a plan that reads a zoned table through an index alone.
 */
#ifndef ZONED_BARE_SCANS_H
#define ZONED_BARE_SCANS_H

/* Installs the hook. */
extern void bare_scans_init(void);

#endif
