/*
 * credentials.c
 *	  The keys in a user mapping, or in the file that it names.
 *
 * There is no other source, such as the environment or a cloud's metadata service.  Those belong to
 * the server's process, and would give every role the same rights.
 *
 * No message here repeats a value or a line, since that may be a secret in the wrong place.
 */
#include "postgres.h"

#include "compat.h"

#include <sys/stat.h>

#include "catalog/pg_collation.h"
#include "commands/defrem.h"
#include "common/string.h"
#include "parser/scansup.h"
#include "storage/fd.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"

#include "format/segment.h"
#include "s3/credentials.h"

/* The paths of those that this session has read. */
static List *files_read;

static char *
trim(const char *text, size_t len)
{
	while (len > 0 && scanner_isspace(text[len - 1]))
		len--;
	for (; len > 0 && scanner_isspace(*text); len--)
		text++;
	return pnstrdup(text, len);
}

char *
trimmed_option(List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return trim(defGetString(lfirst(cell)), strlen(defGetString(lfirst(cell))));
	return NULL;
}

/* It goes into a header, which a line break would end. */
static void
check_value(const char *value, const char *name, const char *where)
{
	for (const char *c = value; c != NULL && *c != '\0'; c++)
		if (*c <= ' ' || *c > '~')
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s in %s has a space, or a character that is not printable ASCII", name,
						   where));
}

static Credentials
checked(Credentials given, const char *where)
{
	check_value(given.key_id, "access_key_id", where);
	check_value(given.secret, "secret_access_key", where);
	check_value(given.token, "session_token", where);
	if (given.token != NULL && given.token[0] == '\0')
		given.token = NULL;
	if ((given.key_id != NULL || given.secret != NULL || given.token != NULL) &&
		(given.key_id == NULL || given.key_id[0] == '\0' || given.secret == NULL ||
		 given.secret[0] == '\0'))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s needs both access_key_id and secret_access_key", where));
	return given;
}

static Credentials
credentials_in_options(List *options)
{
	return checked((Credentials){trimmed_option(options, "access_key_id"),
								 trimmed_option(options, "secret_access_key"),
								 trimmed_option(options, "session_token")},
				   "a user mapping");
}

void
check_mapping_options(List *options)
{
	const char *path = trimmed_option(options, "credentials_file");

	if (credentials_in_options(options).key_id != NULL && path != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("options \"credentials_file\" and \"access_key_id\" cannot be used together"));
	if (path != NULL && !is_absolute_path(path))
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("option \"credentials_file\" must be an absolute path"));
}

static const char *
after_prefix(const char *text, const char *prefix)
{
	return pg_strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* Takes "name = value", as AWS's tools or a shell have it.  Other lines are not ours. */
static void
take_line(Credentials *credentials, const char *line)
{
	const char *equals = strchr(line, '=');
	const char *name;
	char *value;

	if (equals == NULL)
		return;
	name = after_prefix(after_prefix(trim(line, equals - line), "export "), "aws_");
	value = trim(equals + 1, strlen(equals + 1));
	if (strlen(value) >= 2 && strchr("\"'", value[0]) != NULL &&
		value[strlen(value) - 1] == value[0])
		value = pnstrdup(value + 1, strlen(value) - 2);

	if (pg_strcasecmp(name, "access_key_id") == 0)
		credentials->key_id = value;
	else if (pg_strcasecmp(name, "secret_access_key") == 0)
		credentials->secret = value;
	else if (pg_strcasecmp(name, "session_token") == 0)
		credentials->token = value;
}

/* Of several profiles, it takes the one named "default". */
static Credentials
parse_file(FILE *file, const char *path)
{
	Credentials of_default = {0};
	Credentials of_others = {0};
	bool is_default = true;
	int others = 0;
	char *text;

	while ((text = pg_get_line(file, NULL)) != NULL)
	{
		const char *line = after_prefix(trim(text, strlen(text)), "\xEF\xBB\xBF");

		if (line[0] == '[')
		{
			is_default = pg_strcasecmp(trim(line + 1, strcspn(line + 1, "]")), "default") == 0;
			others += !is_default;
		}
		else
			take_line(is_default ? &of_default : &of_others, line);
	}
	if (ferror(file))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read credentials file \"%s\": %m", path));
	if (of_default.key_id == NULL && (others != 1 || of_others.key_id == NULL))
		ereport(
			ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
			others > 1
				? errmsg("credentials file \"%s\" has several profiles, and none is [default]",
						 path)
				: errmsg("credentials file \"%s\" has no line \"aws_access_key_id = ...\"", path));
	return checked(of_default.key_id != NULL ? of_default : of_others,
				   psprintf("file \"%s\"", path));
}

static void
remember_file(const char *path)
{
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, files_read)
		if (strcmp(lfirst(cell), path) == 0)
			return;
	caller = MemoryContextSwitchTo(TopMemoryContext);
	files_read = lappend(files_read, pstrdup(path));
	MemoryContextSwitchTo(caller);
}

Credentials
read_credentials(List *options)
{
	const char *path = trimmed_option(options, "credentials_file");
	Credentials credentials;
	FILE *file;

	if (path == NULL)
		return credentials_in_options(options);
	remember_file(path);
	file = AllocateFile(path, "r");
	if (file == NULL)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open credentials file \"%s\": %m", path));
	credentials = parse_file(file, path);
	FreeFile(file);
	return credentials;
}

uint64
credentials_files_version(void)
{
	uint64 version = 0;
	ListCell *cell;

	foreach(cell, files_read)
	{
		struct stat status = {0};

		(void) stat(lfirst(cell), &status);
		version = checksum(&status.st_ctim, sizeof(status.st_ctim),
						   version + status.st_ino + status.st_size);
	}
	return version;
}

char *
without_credentials(const char *message, const Credentials *credentials)
{
	const char *secrets[] = {credentials->token, credentials->secret, credentials->key_id};
	Datum result = CStringGetTextDatum(message);

	for (size_t i = 0; i < lengthof(secrets); i++)
		if (secrets[i] != NULL)
			result = DirectFunctionCall3Coll(replace_text, C_COLLATION_OID, result,
											 CStringGetTextDatum(secrets[i]),
											 CStringGetTextDatum("..."));
	return TextDatumGetCString(result);
}
