/*
 * credentials.h
 *	  The keys in a user mapping, or in the file that it names.
 */
#ifndef ZONED_CREDENTIALS_H
#define ZONED_CREDENTIALS_H

#include "nodes/pg_list.h"

/* Each may be NULL.  Without a key, requests are not signed. */
typedef struct Credentials
{
	const char *key_id;
	const char *secret;
	const char *token;
} Credentials;

/* These take a mapping's options.  The check opens no file. */
extern void check_mapping_options(List *options);
extern Credentials read_credentials(List *options);

/* A number that changes when any file does that this session has read credentials from. */
extern uint64 credentials_files_version(void);

/* A copy of some text from a server, without any credentials that it repeats. */
extern char *without_credentials(const char *message, const Credentials *credentials);

/* An option's value without the spaces around it.  NULL if it is not in the list. */
extern char *trimmed_option(List *options, const char *name);

#endif
