/* The parameters of Connector/J's and MariaDB's JDBC URLs. */
#include "data/value_text.h"
#include "sql/drivers/mysql/my.h"

static const char known_parameters[] =
    "user password useSSL requireSSL verifyServerCertificate sslMode trustServerCertificate serverSslCert sslCa "
    "sslCert "
    "sslKey disableSslHostnameVerification enabledTLSProtocols tlsVersions enabledSslProtocolSuites "
    "trustCertificateKeyStoreUrl connectTimeout socketTimeout useCompression sessionVariables connectionCollation "
    "serverTimezone connectionTimeZone forceConnectionTimeZoneToSession zeroDateTimeBehavior allowMultiQueries "
    "allowLoadLocalInfile allowLocalInfile localSocket defaultsFile "
    /* These tune Java's driver, or ask for what is always so. */
    "useUnicode characterEncoding characterSetResults autoReconnect autoReconnectForPools failOverReadOnly "
    "maxReconnects "
    "initialTimeout rewriteBatchedStatements tinyInt1isBit yearIsDateType allowPublicKeyRetrieval useCursorFetch "
    "defaultFetchSize useServerPrepStmts cachePrepStmts prepStmtCacheSize prepStmtCacheSqlLimit useLocalSessionState "
    "useLegacyDatetimeCode useTimezone useJDBCCompliantTimezoneShift preserveInstants useAffectedRows tcpKeepAlive "
    "tcpNoDelay nullCatalogMeansCurrent nullNamePatternMatchesAll useInformationSchema useOldAliasMetadataBehavior "
    "transformedBitIsBoolean jdbcCompliantTruncation netTimeoutForStreamingResults maxAllowedPacket "
    "noAccessToProcedureBodies allowUrlInLocalInfile autoDeserialize noDatetimeStringSync sendFractionalSeconds "
    "connectionAttributes loginTimeout trustCertificateKeyStoreType trustCertificateKeyStorePassword";

static const char refused_parameters[] =
    "clientCertificateKeyStoreUrl keyStore trustStore socksProxyHost socketFactory";

static const char *first_of(const struct jdbc_url *url, const char *name, const char *other)
{
    const char *value = url_get(url, name);
    return value ? value : url_get(url, other);
}

static bool read_tls_mode(const struct jdbc_url *url, struct my_settings *settings, struct err *err)
{
    bool use = true;
    bool require = false;
    bool verify = false;
    bool trust = false;
    bool any_name = false;
    if (!url_get_bool(url, "useSSL", &use, err) || !url_get_bool(url, "requireSSL", &require, err))
        return false;
    if (!url_get_bool(url, "trustServerCertificate", &trust, err))
        return false;
    if (!url_get_bool(url, "disableSslHostnameVerification", &any_name, err))
        return false;
    verify = settings->tls_ca && !trust;
    if (!url_get_bool(url, "verifyServerCertificate", &verify, err))
        return false;
    /* Connector/J's five modes, then MariaDB's names for them. */
    int mode = !use               ? MY_TLS_DISABLED
               : verify           ? MY_TLS_VERIFY_CA
               : require || trust ? MY_TLS_REQUIRED
                                  : MY_TLS_PREFERRED;
    if (!url_get_choice(
            url, "sslMode",
            "DISABLED PREFERRED REQUIRED VERIFY_CA VERIFY_IDENTITY disable prefer trust verify-ca verify-full", &mode,
            err))
        return false;
    settings->tls = (enum my_tls)(mode % (MY_TLS_VERIFY_IDENTITY + 1));
    if (any_name && settings->tls == MY_TLS_VERIFY_IDENTITY)
        settings->tls = MY_TLS_VERIFY_CA;
    return true;
}

static bool read_tls(const struct jdbc_url *url, struct my_settings *settings, struct err *err)
{
    settings->tls_ca = first_of(url, "sslCa", "serverSslCert");
    const char *store = url_get(url, "trustCertificateKeyStoreUrl");
    if (store && !settings->tls_ca) {
        const char *extension = strrchr(store, '.');
        if (!extension || url_word_index("pem crt cer", extension + 1) < 0)
            return err_set(err, ERR_CONFIG,
                           "the URL's trustCertificateKeyStoreUrl names a Java key store; export it with keytool "
                           "-exportcert -rfc, and give sslCa=FILE.pem");
        settings->tls_ca = store + (starts_with(store, "file:") ? strlen("file:") : 0);
    }
    settings->tls_cert = url_get(url, "sslCert");
    settings->tls_key = url_get(url, "sslKey");
    settings->tls_versions = first_of(url, "tlsVersions", "enabledTLSProtocols");
    if (!settings->tls_versions)
        settings->tls_versions = url_get(url, "enabledSslProtocolSuites");
    return read_tls_mode(url, settings, err);
}

static bool read_zone(struct sql_login *login, struct my_settings *settings, struct err *err)
{
    const char *name = first_of(&login->url, "connectionTimeZone", "serverTimezone");
    if (!url_get_bool(&login->url, "forceConnectionTimeZoneToSession", &settings->force_zone, err))
        return false;
    if (name && strcasecmp(name, "SERVER") == 0) {
        settings->force_zone = false;
        return true;
    }
    if (!name || strcasecmp(name, "LOCAL") == 0) {
        settings->stated_zone = settings->force_zone ? login->host->rules->zone : NULL;
        return true;
    }
    settings->stated_zone = zone_open(login->arena, name, err);
    return settings->stated_zone || err_wrap(err, "the URL's serverTimezone");
}

bool my_read_url(struct sql_login *login, struct err *err)
{
    const struct jdbc_url *url = &login->url;
    struct my_settings *settings = ARENA_NEW(login->arena, struct my_settings, 1);
    if (!settings)
        return err_no_memory(err);
    login->settings = settings;
    if (url->host_count == 0)
        return err_set(err, ERR_CONFIG, "the URL names no host; write jdbc:mysql://host:3306/database");
    settings->unix_socket = url_get(url, "localSocket");
    settings->session_variables = url_get(url, "sessionVariables");
    settings->collation = url_get(url, "connectionCollation");
    settings->local_infile = true;
    int zero_dates = -1;
    if (!url_check_names(
            url, known_parameters, refused_parameters,
            "Java key stores and proxies are not used; for TLS give PEM files as sslCa, sslCert and sslKey", err))
        return false;
    if (!read_tls(url, settings, err) || !read_zone(login, settings, err))
        return false;
    if (!url_get_count(url, "connectTimeout", &settings->connect_timeout_ms, err))
        return false;
    if (!url_get_count(url, "socketTimeout", &settings->socket_timeout_ms, err))
        return false;
    if (!url_get_bool(url, "useCompression", &settings->compress, err))
        return false;
    if (!url_get_bool(url, "allowMultiQueries", &settings->multi_queries, err))
        return false;
    if (!url_get_bool(url, "allowLoadLocalInfile", &settings->local_infile, err))
        return false;
    if (!url_get_bool(url, "allowLocalInfile", &settings->local_infile, err))
        return false;
    if (!url_get_choice(url, "zeroDateTimeBehavior", "convertToNull exception round", &zero_dates, err))
        return false;
    settings->zero_dates = (enum zero_dates)(ZERO_DATES_NULL + zero_dates);
    if (settings->connect_timeout_ms == 0)
        settings->connect_timeout_ms = SQL_CONNECT_TIMEOUT_MS;
    return !url_get(url, "defaultsFile") || my_read_defaults_file(login, url_get(url, "defaultsFile"), err);
}
