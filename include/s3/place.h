/*
 * place.h
 *	  Where a URL leads for one role: its server's endpoint, and the role's credentials.
 */
#ifndef ZONED_PLACE_H
#define ZONED_PLACE_H

#include "s3/credentials.h"

typedef struct Place
{
	const char *url;		/* s3://bucket/key */
	const char *bucket_url; /* over HTTP, without a slash at the end */
	const char *host;
	int port;
	const char *region;
	const char *ca_file; /* NULL for the system's */
	Credentials credentials;

	/* For messages. */
	const char *server;
	const char *role;
} Place;

/*
 * Takes a normalized URL.  Fails unless a server has it in its scope, and the role has a mapping.
 */
extern Place *place_find(const char *url, Oid role);

/* A copy in the current context, for another URL of the same bucket. */
extern Place *place_beside(const Place *place, const char *url);

/* A number that changes whenever place_find() may come to give other answers. */
extern uint64 places_version(void);

/* Takes a server's options. */
extern void check_server_options(List *options);

#endif
