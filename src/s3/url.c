/*
 * url.c
 *	  The s3:// URLs that name buckets and objects.
 *
 * A URL is "s3://", a bucket's name, and a slash and a key.  As in S3's own tools, the key is taken
 * as it is written: a space is a space, and "%20" is three characters.
 */
#include "postgres.h"

#include "compat.h"

#include <curl/curl.h>

#include "catalog/namespace.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"
#include "parser/scansup.h"

#include "s3/url.h"

#define BUCKET_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

/* S3's limit. */
#define MAX_KEY_BYTES 1024

static const char *
skip_spaces(const char *text)
{
	while (scanner_isspace(*text))
		text++;
	return text;
}

bool
is_s3_url(const char *location)
{
	return pg_strncasecmp(skip_spaces(location), S3_SCHEME, strlen(S3_SCHEME)) == 0;
}

static _Noreturn void
report_invalid(const char *url, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid URL \"%s\"", url),
			errdetail("%s", detail));
}

/* A proxy or a server may resolve "..", and so lead out of a server's scope. */
static void
check_key(const char *url)
{
	const char *key = url_key(url);

	if (strlen(key) > MAX_KEY_BYTES)
		report_invalid(url, psprintf("A key can have at most %d bytes.", MAX_KEY_BYTES));
	for (size_t len; *key != '\0'; key += len + (key[len] == '/'))
	{
		len = strcspn(key, "/");
		if (len <= 2 && strspn(key, ".") >= len)
			report_invalid(url, "No part of a key may be empty, \".\" or \"..\".");
	}
}

char *
normalize_url(const char *location)
{
	char *url = pstrdup(skip_spaces(location));
	char *bucket = url + strlen(S3_SCHEME);
	size_t len = strlen(url);

	Assert(is_s3_url(location));
	while (scanner_isspace(url[len - 1]))
		url[--len] = '\0';
	url[0] = 's';

	/* This may be "s3://key:secret@bucket", which must not be repeated. */
	len = strspn(bucket, BUCKET_CHARACTERS);
	if (bucket[len] != '/' && strchr(bucket, '@') != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("a URL must not hold credentials"),
				errhint("Put them in a user mapping."));
	if (!isalnum((unsigned char) bucket[0]) || (bucket[len] != '/' && bucket[len] != '\0'))
		report_invalid(url, "It must begin with the name of a bucket, as in \"s3://bucket/key\".");
	check_key(url);
	return url;
}

char *
url_bucket(const char *url)
{
	url += strlen(S3_SCHEME);
	return pnstrdup(url, strcspn(url, "/"));
}

const char *
url_key(const char *url)
{
	const char *slash = strchr(url + strlen(S3_SCHEME), '/');

	return slash != NULL ? slash + 1 : "";
}

/* Moves a result of libcurl's into the current context. */
static char *
take_result(char *result, size_t len)
{
	char *copy = result != NULL ? palloc_extended(len + 1, MCXT_ALLOC_NO_OOM) : NULL;

	if (copy != NULL)
		memcpy(copy, result, len + 1);
	curl_free(result);
	if (copy == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	return copy;
}

/*
 * PostgreSQL's own routines look the conversion up each time, which cannot be done once a
 * transaction has ended.  Returns NULL if a character has no equivalent, and that is allowed.
 */
static char *
convert(FmgrInfo *conversion, int from, int to, const char *text, bool may_fail)
{
	int len = (int) strlen(text);
	char *converted;

	if (from == to || GetDatabaseEncoding() == PG_SQL_ASCII)
		return pstrdup(text);
	if (!OidIsValid(conversion->fn_oid))
		fmgr_info_cxt(FindDefaultConversionProc(from, to), conversion, TopMemoryContext);
	converted = palloc((size_t) len * MAX_CONVERSION_GROWTH + 1);
	return DatumGetInt32(FunctionCall6(conversion, Int32GetDatum(from), Int32GetDatum(to),
									   CStringGetDatum(text), CStringGetDatum(converted),
									   Int32GetDatum(len), BoolGetDatum(may_fail))) == len
			   ? converted
			   : NULL;
}

char *
key_to_utf8(const char *key)
{
	static FmgrInfo conversion;

	return convert(&conversion, GetDatabaseEncoding(), PG_UTF8, key, false);
}

char *
key_from_utf8(const char *key, int len)
{
	static FmgrInfo conversion;

	return pg_verify_mbstr(PG_UTF8, key, len, true)
			   ? convert(&conversion, PG_UTF8, GetDatabaseEncoding(), key, true)
			   : NULL;
}

char *
escape_value(const char *text)
{
	char *escaped = curl_easy_escape(NULL, key_to_utf8(text), 0);

	return take_result(escaped, escaped != NULL ? strlen(escaped) : 0);
}

char *
escape_key(const char *key)
{
	const char *slash = strrchr(key, '/');

	if (slash == NULL)
		return escape_value(key);
	return psprintf("%s/%s", escape_key(pnstrdup(key, slash - key)), escape_value(slash + 1));
}

/* A listing encodes as a form does, with a plus sign for a space. */
char *
unescape_key(const char *escaped)
{
	char *key = pstrdup(escaped);
	char *decoded;
	int len = 0;

	for (char *plus = key; (plus = strchr(plus, '+')) != NULL;)
		*plus = ' ';
	decoded = curl_easy_unescape(NULL, key, 0, &len);
	key = take_result(decoded, len);
	return key_from_utf8(key, len);
}
