/*
 * api.h
 *	  S3's requests, and what their replies mean.
 */
#ifndef ZONED_API_H
#define ZONED_API_H

#include "codec/vector.h"
#include "s3/http.h"
#include "s3/xml.h"

/* One version of an object. */
typedef struct ObjectVersion
{
	const char *etag; /* with its quotes; NULL if there is no such object */
	uint64 size;
} ObjectVersion;

typedef struct ListedObject
{
	const char *url;
	ObjectVersion version;
} ListedObject;

typedef struct ObjectList
{
	List *objects;	/* of ListedObject */
	List *prefixes; /* the URLs of what would be directories, each with its slash */
} ObjectList;

/*
 * Makes a request about the place's object, or its bucket.  The query may be empty.  Its parameters
 * must be escaped and sorted by name, and each needs its "=".  The body may be NULL.
 */
extern Request *object_request(const Place *place, const char *method, const char *query,
							   const char *body, size_t len);
extern Request *bucket_request(const Place *place, const char *query);

/* A request for some bytes, of one version unless the ETag is NULL. */
extern Request *range_request(const Place *place, const char *etag, uint64 offset, size_t len);

/* The version that such a request has got just those bytes of.  Its ETag is NULL if it has not. */
extern ObjectVersion version_fetched(const Request *request, uint64 offset);

/* These are for a request that is done. */
extern bool has_succeeded(const Request *request);
extern bool has_error_code(const Request *request, const char *code);
extern bool found_no_object(const Request *request);

/* The action completes "could not ... URL". */
extern _Noreturn void report_failure(const Request *request, const char *action);

/* Waits for a request, and fails unless it has succeeded.  The second wants a document too. */
extern void expect_success(Request *request, const char *action);
extern XmlElement *expect_document(Request *request, const char *action, const char *root);

extern ObjectVersion object_version(const Place *place);

/* A request for an object's last bytes, and whether it has got these. */
extern Request *ending_request(const Place *place, size_t len);
extern bool has_fetched(const Request *request, Bytes bytes);

/* What has URLs that begin with the place's.  Unless "is_deep", it goes no further than a slash. */
extern ObjectList list_objects(const Place *place, bool is_deep);

extern void delete_object(const Place *place);

/* Its 32 bytes. */
extern void sha256(const void *data, size_t len, uint8 *digest);

#endif
