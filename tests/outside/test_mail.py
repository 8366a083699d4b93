import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from onlydata.errors import InputError, ServiceError
from onlydata.outside.mail import mail_address, send_mail
from onlydata.store.settings import Settings

JO = "jo@acme.example"


@pytest.mark.parametrize("typed", [" Jo@Acme.Example\u00a0", "mailto:jo@acme.example\u200b"])
def test_an_address_has_one_spelling(typed):
    assert mail_address(typed) == JO
    assert mail_address("o'jo+x@bücher.example") == "o'jo+x@xn--bcher-kva.example"


@pytest.mark.parametrize(
    "typed",
    ["", "jo", "jo@acme", f"{JO}, al@acme.example", f"{JO}\r\nBcc: x", f"{JO}>", "a" * 300 + JO],
)
def test_anything_but_one_address_is_refused(typed):
    with pytest.raises(InputError, match="not an email address"):
        mail_address(typed)


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_the_password_goes_only_to_a_verified_server(smtp_server, tmp_path, scheme):
    ca, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(tls)
    ca.cert_pem.write_to_path(trusted := tmp_path / "ca.pem")
    logins = []

    def check(_server, _session, _envelope, _mechanism, login):
        logins.append(login)
        return AuthResult(success=login.password == b"p@ss", handled=False)

    secured = {"tls_context": tls} if scheme == "smtp" else {"ssl_context": tls}
    mailbox = smtp_server(authenticator=check, auth_require_tls=scheme == "smtp", **secured)

    def send(password, **settings):
        url = f"{scheme}://me:{password}@127.0.0.1:{mailbox.port}?from=lists@site.example"
        send_mail(Settings(smtp_url=url, **settings), JO, "Hello", "Grüße")

    with pytest.raises(ServiceError, match="certificate verify failed"):
        send("p%40ss")
    assert not logins
    with pytest.raises(ServiceError, match="refused the user or the password"):
        send("wrong", ssl_cert_file=trusted)
    send("p%40ss", ssl_cert_file=trusted)
    mail = mailbox.next(JO)
    assert (mail["From"], mail.get_content().strip()) == ("lists@site.example", "Grüße")
