/*
 * place.c
 *	  Where a URL leads for one role: its server's endpoint, and the role's credentials.
 *
 * A table or a function names only a URL.  That goes to the foreign server with the longest scope
 * that it lies under.  Only superusers set scopes and endpoints, so no one else can make the server
 * connect anywhere, or send it another role's credentials.
 */
#include "postgres.h"

#include "compat.h"

#include <curl/curl.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_foreign_server.h"
#include "fmgr.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "s3/place.h"
#include "s3/url.h"

/* What a store without regions expects in a signature. */
#define DEFAULT_REGION "us-east-1"

#define REGION_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

typedef struct Endpoint
{
	char *scheme;
	char *host;
	char *port;
	bool has_port; /* other than by default */
} Endpoint;

static uint64 catalog_changes;

/* It ends in a slash, so that "s3://acme" does not take in "s3://acme-two". */
static char *
with_slash(const char *url)
{
	return psprintf("%s%s", url, url[strlen(url) - 1] == '/' ? "" : "/");
}

/* NULL if the URL lacks the part. */
static char *
url_part(CURLU *url, CURLUPart part, unsigned int flags)
{
	char text[256] = "";
	char *found;

	if (curl_url_get(url, part, &found, flags) != CURLUE_OK)
		return NULL;
	strlcpy(text, found, sizeof(text));
	curl_free(found);
	return pstrdup(text);
}

/* The message does not repeat it, since it may have a password in it. */
static Endpoint
parse_endpoint(const char *text)
{
	CURLU *url = curl_url();
	Endpoint endpoint = {0};
	bool is_valid;

	if (url == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	is_valid = curl_url_set(url, CURLUPART_URL, text, CURLU_DEFAULT_SCHEME) == CURLUE_OK;
	if (is_valid)
		endpoint = (Endpoint){url_part(url, CURLUPART_SCHEME, 0), url_part(url, CURLUPART_HOST, 0),
							  url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT),
							  url_part(url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT) != NULL};
	is_valid = is_valid &&
			   (strcmp(endpoint.scheme, "https") == 0 || strcmp(endpoint.scheme, "http") == 0) &&
			   strcmp(url_part(url, CURLUPART_PATH, 0), "/") == 0 && strpbrk(text, "@?#") == NULL;
	curl_url_cleanup(url);
	if (!is_valid)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for option \"endpoint\""),
			errhint(
				"Give a scheme and a host, and perhaps a port, as in 'https://s3.example.com'."));
	return endpoint;
}

static char *
region_of(List *options)
{
	char *region = trimmed_option(options, "region");

	if (region == NULL)
		return DEFAULT_REGION;
	for (char *c = region; *c != '\0'; c++)
		*c = (char) pg_ascii_tolower(*c);
	if (region[0] == '\0' || region[strspn(region, REGION_CHARACTERS)] != '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for option \"region\": \"%s\"", region),
				errhint("A region has a name such as 'eu-west-1'."));
	return region;
}

static bool
has_bucket_in_host(List *options)
{
	const char *style = trimmed_option(options, "url_style");

	if (style == NULL || pg_strcasecmp(style, "path") == 0)
		return false;
	if (pg_strncasecmp(style, "virtual", strlen("virtual")) != 0 &&
		pg_strcasecmp(style, "vhost") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for option \"url_style\": \"%s\"", style),
				errhint("It must be 'path' or 'virtual'."));
	return true;
}

void
check_server_options(List *options)
{
	const char *scope = trimmed_option(options, "scope");
	const char *endpoint = trimmed_option(options, "endpoint");

	if (options == NIL)
		return;
	if (scope == NULL || endpoint == NULL)
		ereport(
			ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
			errmsg("a server for object storage needs the option \"%s\"",
				   scope == NULL ? "scope" : "endpoint"),
			errhint(
				"Give both, as in OPTIONS (scope 's3://bucket/', endpoint 'https://s3.eu-west-1.amazonaws.com')."));
	if (!is_s3_url(scope))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"scope\" must begin with \"%s\"", S3_SCHEME));
	if (pg_strcasecmp(scope, S3_SCHEME) != 0)
		(void) normalize_url(scope);
	(void) parse_endpoint(endpoint);
	(void) region_of(options);
	(void) has_bucket_in_host(options);
}

/* Another wrapper may let anyone set options of the same names. */
static bool
is_our_server(const ForeignServer *server)
{
	Oid validator = GetForeignDataWrapper(server->fdwid)->fdwvalidator;
	char *library;
	char *symbol = NULL;

	if (OidIsValid(validator))
		fmgr_symbol(validator, &library, &symbol);
	return symbol != NULL && strcmp(symbol, "zoned_fdw_validator") == 0;
}

/* The length of the server's scope if the URL lies under it, or else zero. */
static size_t
matching_length(const ForeignServer *server, const char *url)
{
	const char *scope = trimmed_option(server->options, "scope");

	if (scope == NULL || !is_our_server(server))
		return 0;
	scope = pg_strcasecmp(scope, S3_SCHEME) == 0 ? S3_SCHEME : with_slash(normalize_url(scope));
	return strncmp(with_slash(url), scope, strlen(scope)) == 0 ? strlen(scope) : 0;
}

static ForeignServer *
find_server(const char *url)
{
	Relation catalog = table_open(ForeignServerRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *best = NIL;
	size_t longest = 1;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		ForeignServer *server = GetForeignServerExtended(
			((Form_pg_foreign_server) GETSTRUCT(tuple))->oid, FSV_MISSING_OK);
		size_t length = server != NULL ? matching_length(server, url) : 0;

		if (length >= longest)
			best = lappend(length > longest ? NIL : best, server);
		longest = Max(longest, length);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	if (best == NIL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("no server has \"%s\" in its scope", url),
			errhint(
				"Have a superuser run CREATE SERVER ... FOREIGN DATA WRAPPER zoned_fdw OPTIONS (scope '%s%s/', endpoint '...').",
				S3_SCHEME, url_bucket(url)));
	if (list_length(best) > 1)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_PARAMETER),
				errmsg("servers \"%s\" and \"%s\" have the same scope for \"%s\"",
					   ((ForeignServer *) linitial(best))->servername,
					   ((ForeignServer *) lsecond(best))->servername, url),
				errhint("Drop one, or give it another scope."));
	return linitial(best);
}

static bool
has_mapping(Oid role, const ForeignServer *server)
{
	return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(role),
								 ObjectIdGetDatum(server->serverid));
}

Place *
place_find(const char *url, Oid role)
{
	ForeignServer *server = find_server(url);
	Endpoint endpoint = parse_endpoint(trimmed_option(server->options, "endpoint"));
	bool is_virtual = has_bucket_in_host(server->options);
	Place *place = palloc(sizeof(Place));

	*place = (Place){.url = url,
					 .host = is_virtual ? psprintf("%s.%s", url_bucket(url), endpoint.host)
										: endpoint.host,
					 .port = (int) strtol(endpoint.port, NULL, 10),
					 .region = region_of(server->options),
					 .ca_file = trimmed_option(server->options, "ca_file"),
					 .server = server->servername,
					 .role = GetUserNameFromId(role, false)};
	place->bucket_url =
		psprintf("%s://%s%s%s%s%s", endpoint.scheme, place->host, endpoint.has_port ? ":" : "",
				 endpoint.has_port ? endpoint.port : "", is_virtual ? "" : "/",
				 is_virtual ? "" : url_bucket(url));

	if (!has_mapping(role, server) && !has_mapping(InvalidOid, server))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("role \"%s\" has no user mapping for server \"%s\"", place->role, place->server),
			errdetail("That server has \"%s\" in its scope.", url),
			errhint("A function uses its caller's mapping, and a table its owner's."));
	place->credentials = read_credentials(GetUserMapping(role, server->serverid)->options);
	return place;
}

static const char *
copy_or_null(const char *text)
{
	return text != NULL ? pstrdup(text) : NULL;
}

Place *
place_beside(const Place *place, const char *url)
{
	Place *copy = palloc(sizeof(Place));

	*copy =
		(Place){pstrdup(url),
				pstrdup(place->bucket_url),
				pstrdup(place->host),
				place->port,
				pstrdup(place->region),
				copy_or_null(place->ca_file),
				{copy_or_null(place->credentials.key_id), copy_or_null(place->credentials.secret),
				 copy_or_null(place->credentials.token)},
				pstrdup(place->server),
				pstrdup(place->role)};
	return copy;
}

static void
count_change(Datum arg, int cache, uint32 hash)
{
	catalog_changes++;
}

uint64
places_version(void)
{
	if (catalog_changes == 0)
	{
		CacheRegisterSyscacheCallback(FOREIGNSERVEROID, count_change, 0);
		CacheRegisterSyscacheCallback(USERMAPPINGOID, count_change, 0);
		catalog_changes++;
	}
	return catalog_changes + credentials_files_version();
}
