/*
 * location.h
 *	  Where files are, and who may name such places.
 */
#ifndef ZONED_LOCATION_H
#define ZONED_LOCATION_H

/* These raise 42501.  The action completes "permission denied to ...". */
extern void require_read_role(const char *action);
extern void require_write_role(const char *action);

/* Makes a location as a user gave it whole: a relative path starts at zoned_fdw.directory. */
extern char *resolve_location(const char *location);
extern bool can_resolve_location(const char *location);

/* Splits a whole location at its last slash. */
extern void split_path(const char *path, char **directory, char **name);
extern const char *last_part(const char *path);
extern char *join_path(const char *directory, const char *name);

#endif
