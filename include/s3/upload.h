/*
 * upload.h
 *	  Writes an object a part at a time, or copies one.
 */
#ifndef ZONED_UPLOAD_H
#define ZONED_UPLOAD_H

#include "s3/api.h"

typedef struct Upload Upload;

/*
 * An upload in parts that is never finished takes room, yet no listing of objects shows it.  So an
 * empty object lies at the marker's URL meanwhile.  The upload lives in the current context.
 */
extern Upload *upload_begin(const Place *place, const char *marker);
extern void upload_append(Upload *upload, const void *data, size_t len);
extern void upload_finish(Upload *upload);

typedef struct Copy
{
	const Place *from;
	const Place *to; /* in the same bucket */
	uint64 size;

	/* The ETag that it must replace.  NULL if there must be no object; empty if any will do. */
	const char *replaced;
	Bytes ending; /* the last bytes of the object, by which we know it; none if the name is ours
					 alone */
} Copy;

/*
 * The copy appears whole or not at all.  Returns false if it would not have replaced the right
 * thing.
 */
extern bool copy_object(const Copy *copy);

/* One request for an object of up to 5 GB, with no condition. */
extern Request *copy_request(const Place *from, const Place *to);

/* Abandons the unfinished uploads of one object. */
extern void abandon_uploads(const Place *place);

#endif
