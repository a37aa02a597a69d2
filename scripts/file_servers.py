"""Serves the folder `root`. Usage: file_servers.py ftp|ftp-gbk|ftps|ftps-implicit|sftp HOST PORT USER PASSWORD

ftp has no MLSD, like vsftpd. ftps insists on TLS. sftp takes a password, which sshd would only for a real account.
"""

import asyncio
import logging
import sys


def serve_ftp(kind: str, host: str, port: int, user: str, password: str) -> None:
    from pyftpdlib import authorizers, handlers, servers  # type: ignore[import-untyped]

    tls = kind.startswith("ftps")
    logging.basicConfig(level=logging.WARNING)
    handler = handlers.TLS_FTPHandler if tls else handlers.FTPHandler
    handler.authorizer = authorizers.DummyAuthorizer()
    handler.authorizer.add_user(user, password, "root", perm="elradfmwMT")
    handler.auth_failed_timeout = 0
    handler.encoding = "gbk" if kind == "ftp-gbk" else "utf8"
    if tls:
        handler.certfile, handler.keyfile = "cert.pem", "key.pem"
        handler.tls_control_required = handler.tls_data_required = True
    else:
        handler.proto_cmds = {name: rule for name, rule in handler.proto_cmds.items() if name not in ("MLSD", "MLST")}
    if kind == "ftps-implicit":
        greet = handler.handle
        handler.handle = lambda self: self.secure_connection(self.ssl_context)
        handler.handle_ssl_established = greet
    servers.FTPServer((host, port), handler).serve_forever()


async def serve_sftp(host: str, port: int, user: str, password: str) -> None:
    import asyncssh

    class Login(asyncssh.SSHServer):
        def password_auth_supported(self) -> bool:
            return True

        def validate_password(self, name: str, given: str) -> bool:
            return (name, given) == (user, password)

    await asyncssh.listen(
        host,
        port,
        server_factory=Login,
        server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
        sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=b"root"),
        gss_host=None,
    )
    await asyncio.Event().wait()


if __name__ == "__main__":
    kind, host, port, user, password = sys.argv[1:]
    if kind == "sftp":
        asyncio.run(serve_sftp(host, int(port), user, password))
    else:
        serve_ftp(kind, host, int(port), user, password)
