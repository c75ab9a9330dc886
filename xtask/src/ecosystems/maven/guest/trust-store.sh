# shellcheck shell=sh
# Java reads neither this variable nor the system's bundle, so Maven gets a store with both kinds.
if [ -n "${AI_SANDBOX_ACTIVE-}" ] && [ -n "${SSL_CERT_FILE-}" ]; then
    cat >"$OBSERVE_STATE/Trust.java" <<'END'
import java.io.*;
import java.security.KeyStore;
import java.security.cert.*;
import java.util.*;
import javax.net.ssl.*;

class Trust {
    public static void main(String[] paths) throws Exception {
        TrustManagerFactory own = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        own.init((KeyStore) null);
        List<Certificate> all = new ArrayList<>(Arrays.asList(((X509TrustManager) own.getTrustManagers()[0]).getAcceptedIssuers()));
        all.addAll(CertificateFactory.getInstance("X.509").generateCertificates(new FileInputStream(paths[0])));
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (Certificate certificate : all) store.setCertificateEntry("a" + store.size(), certificate);
        store.store(new FileOutputStream(paths[1]), new char[0]);
    }
}
END
    (cd "$OBSERVE_STATE" && javac Trust.java && java -cp . Trust "$SSL_CERT_FILE" trusted.jks) ||
        echo "observe: Maven keeps to Java's own certificate authorities" >&2
fi
