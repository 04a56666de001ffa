/*
 * url.h
 *	  The s3:// URLs that name buckets and objects.
 */
#ifndef ZONED_URL_H
#define ZONED_URL_H

#define S3_SCHEME "s3://"

/* Does a location begin as such a URL, in any letter case? */
extern bool is_s3_url(const char *location);

/* The one way that we write a URL.  Fails if it is not valid.  A slash at its end is kept. */
extern char *normalize_url(const char *location);

/* These take a normalized URL.  The key may be empty. */
extern char *url_bucket(const char *url);
extern const char *url_key(const char *url);

/* Percent-encodes text of the server's encoding as UTF-8, the way that signatures need it. */
extern char *escape_value(const char *text);
extern char *escape_key(const char *key); /* leaves slashes */

/* For a key in a listing.  NULL if it is not UTF-8, or the database's encoding cannot spell it. */
extern char *unescape_key(const char *escaped);
extern char *key_from_utf8(const char *key, int len);

/* After a first call within a transaction, this and the escapes work outside of one too. */
extern char *key_to_utf8(const char *key);

#endif
