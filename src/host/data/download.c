#include "data/download.h"

#include "core/output.h"

#include <curl/curl.h>
#include <errno.h>
#include <md5.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 30 };

static bl_status transfer(const char *url, FILE *file, bl_error *err)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return bl_fail(err, BL_ERR_MEMORY, "libcurl did not start");
    char detail[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "bilevel/" BL_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)PATIENCE_SECONDS);
    const CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    if (code != CURLE_OK)
        return bl_fail(err, BL_ERR_DATA, "%s", *detail ? detail : curl_easy_strerror(code));
    return BL_OK;
}

static bl_status check_sum(const char *path, const char *sum, bl_error *err)
{
    char found[SHA256_DIGEST_STRING_LENGTH];
    const bool md5 = strlen(sum) == MD5_DIGEST_STRING_LENGTH - 1;
    if (!(md5 ? MD5File(path, found) : SHA256File(path, found)))
        return bl_fail(err, BL_ERR_IO, "%s", strerror(errno));
    if (strcmp(found, sum) != 0)
        return bl_fail(err, BL_ERR_DATA, "its checksum is %s, not the published %s", found, sum);
    return BL_OK;
}

static bl_status fill(int descriptor, const char *url, bl_error *err)
{
    FILE *file = fdopen(descriptor, "wb");
    if (!file) {
        close(descriptor);
        return bl_fail(err, BL_ERR_MEMORY, "no memory");
    }
    const bl_status status = transfer(url, file, err);
    if (fclose(file) != 0 && status == BL_OK)
        return bl_fail(err, BL_ERR_IO, "%s", strerror(errno));
    return status;
}

/* The partial file has a name of its own, since several processes may fetch one set at once. */
static bl_status store(const char *url, const char *sum, const char *folder, const char *path,
                       bl_error *err)
{
    BL_TRY(bl_make_folder(folder, err));
    bl_path partial = bl_path_in(folder, ".download-XXXXXX");
    const int descriptor = mkstemp(partial.text);
    if (descriptor < 0)
        return bl_fail(err, BL_ERR_IO, "%s", strerror(errno));
    bl_status status = fill(descriptor, url, err);
    if (status == BL_OK)
        status = check_sum(partial.text, sum, err);
    if (status == BL_OK && rename(partial.text, path) != 0)
        status = bl_fail(err, BL_ERR_IO, "%s", strerror(errno));
    if (status != BL_OK)
        unlink(partial.text);
    return status;
}

bl_status bl_download(const char *url, const char *sum, const char *folder, const char *name,
                      bl_error *err)
{
    const bl_path path = bl_path_in(folder, name);
    bl_error cause;
    const bl_status status = store(url, sum, folder, path.text, &cause);
    if (status == BL_OK)
        return BL_OK;
    return bl_fail(err, status, "cannot download %s (%s); fetch it another way and save it as %s",
                   url, cause.message, path.text);
}
