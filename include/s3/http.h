/*
 * http.h
 *	  Runs signed requests side by side, and tries them again when that may help.
 */
#ifndef ZONED_HTTP_H
#define ZONED_HTTP_H

#include <curl/curl.h>

#include "datatype/timestamp.h"
#include "lib/ilist.h"
#include "nodes/pg_list.h"

#include "s3/place.h"
#include "s3/usage.h"

/* The most requests that run at once.  Others wait their turn. */
#define MAX_CONNECTIONS 64

/* What has come of one attempt. */
typedef struct Reply
{
	const char *failure; /* why there is no whole reply; NULL if there is one */
	CURLcode code;
	long status;
	const char *etag; /* never NULL, like the next two */
	const char *content_range;
	const char *region; /* where the bucket is, if the server says */
	char *body;
	size_t len;
	bool is_too_long;
} Reply;

typedef enum RequestState
{
	REQUEST_NEW,
	REQUEST_WAITING, /* for a connection, or for the time to try again */
	REQUEST_RUNNING,
	REQUEST_DONE
} RequestState;

typedef struct Request
{
	/* These are set before it is sent, and must last as long as it does. */
	const Place *place;
	const char *method;
	const char *url;
	List *headers;
	const char *body;
	size_t body_len;
	size_t expected_len; /* of the reply's body, if that is known */
	bool wants_document; /* the reply is XML, of any length */
	bool is_slow;		 /* the server has work to do before it answers */

	/* Optional: is it worth another attempt, although its status does not say so? */
	bool (*has_passing_fault)(struct Request *request);

	/* Optional, for a transaction's end: it gets one attempt until then, and raises no error. */
	TimestampTz deadline;

	RequestState state;
	int attempts;
	Reply reply;

	/* Private to http.c. */
	MemoryContext memory;
	MemoryContextCallback cleanup;
	dlist_node node;
	CURL *handle;
	struct curl_slist *header_list;
	struct curl_slist *addresses;
	size_t capacity;
	curl_off_t moved; /* bytes, when it last made progress */
	long idle_ms;
	long waited_ms;
	TimestampTz not_before;
	char error[CURL_ERROR_SIZE];
} Request;

/* The request is abandoned when the current context is reset. */
extern Request *request_create(const Place *place, const char *method, const char *url);

/* Requests make progress only within the two functions after this one. */
extern void request_send(Request *request);

/* Sends it if need be, and returns once it is done, for better or worse. */
extern void request_wait(Request *request);

/* Does what can be done without waiting.  It is cheap enough to call often. */
extern void requests_advance(void);

#endif
