/*
 * http.c
 *	  Runs signed requests side by side, and tries them again when that may help.
 *
 * A request to a bucket takes tens of milliseconds however little it moves, so speed comes from
 * having many under way.  libcurl's multi interface does that without threads.  It also keeps
 * connections open between queries.
 *
 * Nothing happens to a request while the backend is busy elsewhere, as when a cursor lies idle.  So
 * the limits on time count only the time for which we have waited.
 *
 * No error may pass through libcurl, so its callbacks raise none.  Between its calls any error is
 * safe: a request leaves libcurl when its memory goes.
 */
#include "postgres.h"

#include "compat.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/pmsignal.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "s3/http.h"
#include "s3/resolve.h"
#include "settings.h"

/* From this release it signs with the payload's hash that we give it. */
StaticAssertDecl(LIBCURL_VERSION_NUM >= 0x075700, "zoned_fdw needs libcurl 7.87 or later");

/* The pause before each new attempt doubles, up to some 13 seconds in all. */
#define MAX_ATTEMPTS 9
#define FIRST_PAUSE_MS 50

/* How long an interrupt may go unnoticed. */
#define POLL_MS 50

/* A trickle of less than this in the time allowed counts as a stall. */
#define LEAST_PROGRESS 1024

/* A slow request is allowed this many times as long, and any byte counts. */
#define SLOW_FACTOR 3

/* Any reply may be this much longer than expected, since it may tell of an error. */
#define ERROR_BYTES (32 << 10)

/* A page of a listing has 1,000 keys at most, each escaped to 3 kB at most. */
#define MAX_DOCUMENT_BYTES (16 << 20)

BucketUsage bucket_usage;

static CURLM *multi;
static dlist_head unfinished = DLIST_STATIC_INIT(unfinished); /* in the order of their turns */
static int running;

static _Noreturn void
report_out_of_memory(void)
{
	ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

static void
start_libcurl(void)
{
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || (multi = curl_multi_init()) == NULL)
		elog(ERROR, "could not start libcurl");
	curl_multi_setopt(multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, (long) MAX_CONNECTIONS);
	curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long) MAX_CONNECTIONS);
	for (int i = 0; i < MAX_CONNECTIONS && AcquireExternalFD(); i++)
		continue;
}

static void
release_handle(Request *request)
{
	if (request->state == REQUEST_RUNNING)
	{
		curl_multi_remove_handle(multi, request->handle);
		request->state = REQUEST_WAITING;
		running--;
	}
	curl_easy_cleanup(request->handle);
	curl_slist_free_all(request->header_list);
	curl_slist_free_all(request->addresses);
	request->handle = NULL;
	request->header_list = request->addresses = NULL;
}

static void
finish(void *arg)
{
	Request *request = arg;

	release_handle(request);
	if (request->state == REQUEST_WAITING)
		dlist_delete(&request->node);
	request->state = REQUEST_DONE;
}

Request *
request_create(const Place *place, const char *method, const char *url)
{
	Request *request = palloc(sizeof(Request));

	if (multi == NULL)
		start_libcurl();
	*request =
		(Request){place, method, url, .memory = CurrentMemoryContext, .cleanup = {finish, request}};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &request->cleanup);
	return request;
}

/* A callback of libcurl's.  Taking less than it is given ends the transfer. */
static size_t
receive_body(char *data, size_t size, size_t len, void *arg)
{
	Request *request = arg;
	Reply *reply = &request->reply;

	reply->is_too_long =
		reply->len + len >
		(request->wants_document ? MAX_DOCUMENT_BYTES : request->expected_len + ERROR_BYTES);
	if (reply->is_too_long)
		return 0;
	if (reply->len + len > request->capacity)
	{
		size_t capacity = reply->len + len <= request->expected_len ? request->expected_len
																	: 2 * (reply->len + len);
		char *larger = MemoryContextAllocExtended(request->memory, capacity, MCXT_ALLOC_NO_OOM);

		if (larger == NULL)
			return 0;
		if (reply->body != NULL)
		{
			memcpy(larger, reply->body, reply->len);
			pfree(reply->body);
		}
		reply->body = larger;
		request->capacity = capacity;
	}
	memcpy(reply->body + reply->len, data, len);
	reply->len += len;
	bucket_usage.bytes_fetched += len;
	return len;
}

static void
add_line(struct curl_slist **list, const char *line)
{
	struct curl_slist *longer = curl_slist_append(*list, line);

	if (longer == NULL)
		report_out_of_memory();
	*list = longer;
}

static void
set_credentials(Request *request)
{
	const Credentials *credentials = &request->place->credentials;

	if (credentials->key_id == NULL)
		return;
	if (curl_easy_setopt(request->handle, CURLOPT_AWS_SIGV4,
						 psprintf("aws:amz:%s:s3", request->place->region)) != CURLE_OK ||
		curl_easy_setopt(request->handle, CURLOPT_USERNAME, credentials->key_id) != CURLE_OK ||
		curl_easy_setopt(request->handle, CURLOPT_PASSWORD, credentials->secret) != CURLE_OK)
		elog(ERROR, "libcurl cannot sign requests");
	if (credentials->token != NULL)
		add_line(&request->header_list, psprintf("x-amz-security-token: %s", credentials->token));
}

/* libcurl follows no redirect unless it is told to.  It would take a proxy from the environment. */
static void
set_options(Request *request)
{
	CURL *handle = request->handle;
	ListCell *cell;

	foreach(cell, request->headers)
		add_line(&request->header_list, lfirst(cell));
	set_credentials(request);
	curl_easy_setopt(handle, CURLOPT_URL, request->url);
	curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(handle, CURLOPT_HTTPHEADER, request->header_list);
	curl_easy_setopt(handle, CURLOPT_RESOLVE, request->addresses);
	curl_easy_setopt(handle, CURLOPT_PROXY, "");
	curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(handle, CURLOPT_USERAGENT, "zoned_fdw");
	curl_easy_setopt(handle, CURLOPT_BUFFERSIZE,
					 (long) Min(Max(request->expected_len, CURL_MAX_WRITE_SIZE), 128 << 10));
	curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive_body);
	curl_easy_setopt(handle, CURLOPT_WRITEDATA, request);
	curl_easy_setopt(handle, CURLOPT_PRIVATE, request);
	curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, request->error);
	if (request->place->ca_file != NULL)
	{
		curl_easy_setopt(handle, CURLOPT_CAINFO, request->place->ca_file);
		curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
	}
	if (request->body != NULL)
	{
		curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) request->body_len);
		curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body);
		curl_easy_setopt(handle, CURLOPT_EXPECT_100_TIMEOUT_MS, 0L);
	}
}

static bool
may_pass(Request *request)
{
	const Reply *reply = &request->reply;

	if (reply->code == CURLE_PEER_FAILED_VERIFICATION || reply->code == CURLE_SSL_CACERT_BADFILE)
		return false;
	if (reply->failure != NULL && !reply->is_too_long)
		return true;
	return (reply->status >= 500 && reply->status != 501) || reply->status == 408 ||
		   reply->status == 429 ||
		   (!reply->is_too_long && request->has_passing_fault != NULL &&
			request->has_passing_fault(request));
}

static const char *
header_value(const Request *request, const char *name)
{
	struct curl_header *header;

	if (request->handle == NULL ||
		curl_easy_header(request->handle, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
		return "";
	return pstrdup(header->value);
}

/* The pauses vary, so that requests which failed together do not come back together. */
static void
end_attempt(Request *request, CURLcode code, const char *failure)
{
	MemoryContext caller = MemoryContextSwitchTo(request->memory);
	Reply *reply = &request->reply;
	long pause = (long) ((FIRST_PAUSE_MS << (request->attempts - 1)) *
						 (1 + pg_prng_double(&pg_global_prng_state)) / 2);

	reply->code = code;
	reply->failure = failure;
	if (request->handle != NULL)
		curl_easy_getinfo(request->handle, CURLINFO_RESPONSE_CODE, &reply->status);
	reply->etag = header_value(request, "ETag");
	reply->content_range = header_value(request, "Content-Range");
	reply->region = header_value(request, "x-amz-bucket-region");
	release_handle(request);

	request->not_before = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), pause);
	if (request->deadline != 0 || !may_pass(request) || request->attempts == MAX_ATTEMPTS ||
		request->waited_ms + pause > zoned_retry_time_ms)
		finish(request);
	MemoryContextSwitchTo(caller);
}

static void
begin_attempt(Request *request)
{
	const Place *place = request->place;
	const char *addresses = resolve_host(place->host, request->deadline == 0);
	MemoryContext caller;

	release_handle(request);
	request->reply = (Reply){.body = request->reply.body};
	request->moved = request->idle_ms = 0;
	request->error[0] = '\0';
	request->attempts++;
	if (addresses == NULL)
	{
		end_attempt(request, CURLE_COULDNT_RESOLVE_HOST,
					"The name of the host could not be resolved");
		return;
	}

	caller = MemoryContextSwitchTo(request->memory);
	if (addresses[0] != '\0')
		add_line(&request->addresses, psprintf("%s:%d:%s", place->host, place->port, addresses));
	request->handle = curl_easy_init();
	if (request->handle == NULL)
		report_out_of_memory();
	set_options(request);
	if (curl_multi_add_handle(multi, request->handle) != CURLM_OK)
		report_out_of_memory();
	request->state = REQUEST_RUNNING;
	running++;
	bucket_usage.requests++;
	MemoryContextSwitchTo(caller);
}

/* At a transaction's end, nothing may be done for the others, since that could raise an error. */
static bool
is_served(const Request *request, const Request *awaited)
{
	return awaited == NULL || awaited->deadline == 0 || request == awaited;
}

static void
begin_attempts(const Request *awaited)
{
	TimestampTz now = GetCurrentTimestamp();
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &unfinished)
	{
		Request *request = dlist_container(Request, node, iter.cur);

		if (running >= MAX_CONNECTIONS && request->deadline == 0)
			break;
		if (request->state == REQUEST_WAITING && request->not_before <= now &&
			is_served(request, awaited))
			begin_attempt(request);
	}
}

/* Returns whether any attempt has ended. */
static bool
run_transfers(const Request *awaited)
{
	bool has_ended = false;
	CURLMsg *message;
	int count;

	curl_multi_perform(multi, &count);
	while ((message = curl_multi_info_read(multi, &count)) != NULL)
	{
		CURLcode code = message->data.result;
		Request *request;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **) &request);
		if (!is_served(request, awaited))
			release_handle(request);
		else
			end_attempt(request, code,
						code == CURLE_OK			? NULL
						: request->error[0] != '\0' ? request->error
													: curl_easy_strerror(code));
		has_ended = true;
	}
	return has_ended;
}

static bool
has_stalled(Request *request, long waited_ms)
{
	curl_off_t sent = 0;
	curl_off_t moved;

	curl_easy_getinfo(request->handle, CURLINFO_SIZE_UPLOAD_T, &sent);
	moved = sent + (curl_off_t) request->reply.len;
	request->idle_ms += waited_ms;
	if (moved - request->moved >= (request->is_slow ? 1 : LEAST_PROGRESS))
	{
		request->moved = moved;
		request->idle_ms = 0;
	}
	if (request->deadline != 0)
		return GetCurrentTimestamp() > request->deadline;
	return request->idle_ms >
		   (long) zoned_request_timeout_ms * (request->is_slow ? SLOW_FACTOR : 1);
}

static void
count_waiting(const Request *awaited, long waited_ms)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &unfinished)
	{
		Request *request = dlist_container(Request, node, iter.cur);

		if (request->attempts > 0)
			request->waited_ms += waited_ms;
		if (request->state == REQUEST_RUNNING && is_served(request, awaited) &&
			has_stalled(request, waited_ms))
			end_attempt(request, CURLE_OPERATION_TIMEDOUT, "The server did not answer in time");
	}
}

void
request_send(Request *request)
{
	Assert(request->state == REQUEST_NEW);
	request->state = REQUEST_WAITING;
	dlist_push_tail(&unfinished, &request->node);
}

static void
run_until_done(Request *request)
{
	TimestampTz counted = GetCurrentTimestamp();

	while (request->state != REQUEST_DONE)
	{
		long waited_ms;

		CHECK_FOR_INTERRUPTS();
		if (!PostmasterIsAlive() && request->deadline == 0)
			proc_exit(1);
		begin_attempts(request);
		if (run_transfers(request) || request->state == REQUEST_DONE)
			continue;
		pgstat_report_wait_start(PG_WAIT_EXTENSION);
		curl_multi_poll(multi, NULL, 0, POLL_MS, NULL);
		pgstat_report_wait_end();

		waited_ms = (GetCurrentTimestamp() - counted) / 1000;
		counted += waited_ms * 1000;
		if (waited_ms > 0)
			count_waiting(request, waited_ms);
	}
}

void
request_wait(Request *request)
{
	if (request->state == REQUEST_NEW)
		request_send(request);
	if (request->state == REQUEST_WAITING)
		dlist_move_head(&unfinished, &request->node);
	PG_TRY();
	{
		run_until_done(request);
	}
	PG_CATCH();
	{
		/* Its memory may outlast the rollback, and a change must not be tried again after that. */
		if (strcmp(request->method, "GET") != 0)
			finish(request);
		PG_RE_THROW();
	}
	PG_END_TRY();
}

void
requests_advance(void)
{
	static TimestampTz latest;

	if (dlist_is_empty(&unfinished) ||
		!TimestampDifferenceExceeds(latest, GetCurrentTimestamp(), 1))
		return;
	begin_attempts(NULL);
	(void) run_transfers(NULL);
	latest = GetCurrentTimestamp();
}
