FROM node:26-slim AS build
WORKDIR /build
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build && chmod +x dist/cli/main.js && npm ci --omit=dev --ignore-scripts

FROM node:26-slim
WORKDIR /app
COPY package.json LICENSE ./
COPY proto proto
COPY webhook-config webhook-config
COPY examples examples
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
RUN mkdir bin && ln -s ../dist/cli/main.js bin/edgegroups
ENV NODE_ENV=production PATH=/app/bin:$PATH
USER 1000:1000
EXPOSE 6443 8080 8443 10352
ENTRYPOINT ["edgegroups"]
CMD ["--help"]
