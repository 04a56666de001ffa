/*
 * resolve.h
 *	  Finds the addresses of a host, without a thread and without blocking.
 */
#ifndef ZONED_RESOLVE_H
#define ZONED_RESOLVE_H

/*
 * Returns them as libcurl takes them, with commas between, or NULL if there are none.  It is an
 * empty string for a host that libcurl needs no resolver for.  Unless it "may_wait", it gives only
 * what an earlier call has found.
 */
extern const char *resolve_host(const char *name, bool may_wait);

#endif
