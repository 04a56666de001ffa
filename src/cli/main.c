/*
 * main.c
 *	  zoned_inspect: shows and checks a zoned file without a server.
 *
 * A file may need examining where no server can read it, such as in a backup.  This
 * program links only src/format and src/codec, and prints the file's columns, encodings
 * and maps as a tree or as JSON.  It can verify every checksum, but it knows nothing of
 * PostgreSQL's types and so cannot show values.  Errors in the file end the program
 * through host.c.
 */
#include <getopt.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/host.h"
#include "codec/layout.h"

static const char help[] =
	"zoned_inspect shows the layout of a zoned file.\n"
	"\n"
	"Usage:\n"
	"  zoned_inspect [OPTION]... FILE\n"
	"\n"
	"Options:\n"
	"      --verify  check the checksum of every byte first\n"
	"      --json    print JSON instead of a tree\n"
	"  -h, --help    show this help, then exit\n"
	"\n"
	"The exit status is 0 on success, 1 if FILE is damaged or is no zoned file that this\n"
	"release reads, and 2 if it cannot be read or the arguments are wrong.\n";

static void
set_text(json_object *object, const char *key, const char *value)
{
	json_object_object_add(object, key, json_object_new_string(value));
}

static void
set_number(json_object *object, const char *key, uint64_t value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

static json_object *
set_child(json_object *object, const char *key, json_object *child)
{
	json_object_object_add(object, key, child);
	return child;
}

static json_object *
append_object(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

static void
describe_column(json_object *object, const StoredColumn *column, const ByteBuffer *encodings)
{
	const EncodingUse *uses = (const EncodingUse *) encodings->data;

	set_text(object, "name", column->name);
	set_text(object, "type", column->declaration);
	set_number(object, "bytes", column->stored_bytes);
	set_number(object, "nulls", column->null_count);
	object = set_child(object, "encodings", json_object_new_object());
	for (size_t i = 0; i < buffer_count(encodings, EncodingUse); i++)
		set_number(object, uses[i].name, uses[i].chunks);
}

static void
describe_map(json_object *object, const Footer *footer, size_t position)
{
	const MapMetadata *map = footer->layout->maps[position];
	json_object *statistics;

	set_text(object, "name", map->name);
	set_child(object, "zone_len",
			  map->zones->zone_len > 0 ? json_object_new_uint64(map->zones->zone_len) : NULL);
	set_number(object, "zones", map->zones->count);
	set_number(object, "bytes", footer->layout->tables[position]->stored_bytes);

	statistics = set_child(object, "statistics", json_object_new_array());
	for (size_t i = 0; i < map->n_aggregates; i++)
	{
		const Descriptor *descriptor = map->aggregates[i];
		json_object *statistic = append_object(statistics);

		set_text(statistic, "fn", descriptor->id);
		set_text(statistic, "column", footer->columns[descriptor->column]->name);
		set_child(statistic, "options", json_tokener_parse(descriptor->options));
		set_text(statistic, "basis", descriptor->basis);
	}
}

static void
print_json(Source *source, const Footer *footer, bool verified)
{
	const ByteBuffer *encodings = layout_encodings(source, footer, NULL);
	json_object *file = json_object_new_object();
	json_object *list;

	set_text(file, "file", source->path);
	set_number(file, "format", footer_version(footer));
	set_number(file, "rows", footer->rows);
	set_number(file, "bytes", source->size);
	set_number(file, "footer_bytes", source->size - footer_offset(source));
	set_number(file, "chunks", footer->layout->data->chunks->count);
	set_text(file, "encoding", footer->encoding);
	set_child(file, "verified", json_object_new_boolean(verified));

	list = set_child(file, "columns", json_object_new_array());
	for (size_t i = 0; i < footer->n_columns; i++)
	{
		json_object *column = append_object(list);

		describe_column(column, footer->columns[i], &encodings[i]);
		if (i >= own_columns(footer))
			set_text(column, "field_of",
					 footer->columns[field_of_column(footer, i)->document]->name);
	}
	list = set_child(file, "maps", json_object_new_array());
	for (size_t i = 0; i < footer->layout->n_maps; i++)
		describe_map(append_object(list), footer, i);

	puts(json_object_to_json_string_ext(file, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
												  JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(file);
}

static void
print_line(void *arg, const char *line)
{
	puts(line);
}

static int
inspect(const char *path, bool verify, bool json)
{
	Source source = open_source(path);
	uint64_t stamp;
	const Footer *footer = footer_read(&source, NULL, &stamp);

	if (verify)
		layout_check(&source, footer, NULL);
	if (json)
		print_json(&source, footer, verify);
	else
		layout_print(&source, footer, NULL, print_line, NULL);
	if (verify && !json)
		puts("all checksums hold");

	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	perror("zoned_inspect: could not write");
	return EXIT_TROUBLE;
}

int
main(int argc, char **argv)
{
	int verify = false;
	int json = false;
	const struct option options[] = {{"verify", no_argument, &verify, true},
									 {"json", no_argument, &json, true},
									 {"help", no_argument, NULL, 'h'},
									 {NULL}};
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) == 0)
		continue;
	if (option == 'h')
	{
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	if (option == -1 && optind == argc - 1)
		return inspect(argv[optind], verify, json);

	if (option == -1)
		fputs("zoned_inspect: expected one file\n", stderr);
	fputs("Try \"zoned_inspect --help\" for more information.\n", stderr);
	return EXIT_TROUBLE;
}
